// Package download is the one HTTP GET of the web tools and the skill registry: bounded, and with errors that hold no address.
package download

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

const maxJSONBytes = 2 << 20

// Reply is a successful answer.
type Reply struct {
	Body        []byte
	Cut         bool // the body went on past the limit
	ContentType string
	URL         *url.URL // after redirects
}

// StatusError is an answer other than 2xx.
type StatusError int

func (e StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
}

// Get reads at most limit bytes, counted after decompression.
func Get(ctx context.Context, client *http.Client, address string, header http.Header, limit int) (Reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return Reply{}, withoutAddress(err)
	}
	request.Header = header
	request.Header.Set("User-Agent", "picoclaw-lite")
	response, err := client.Do(request)
	if err != nil {
		return Reply{}, withoutAddress(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return Reply{}, StatusError(response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	if err != nil {
		return Reply{}, err
	}
	return Reply{
		Body:        body[:min(len(body), limit)],
		Cut:         len(body) > limit,
		ContentType: response.Header.Get("Content-Type"),
		URL:         response.Request.URL,
	}, nil
}

// JSON gets address and decodes the answer into value.
func JSON(ctx context.Context, client *http.Client, address string, header http.Header, value any) error {
	header.Set("Accept", "application/json")
	reply, err := Get(ctx, client, address, header, maxJSONBytes)
	switch {
	case err != nil:
		return err
	case reply.Cut:
		return fmt.Errorf("the answer is larger than %d bytes", maxJSONBytes)
	case json.Unmarshal(reply.Body, value) != nil:
		return errors.New("the answer is not the JSON that was expected; check the configured address")
	}
	return nil
}

// withoutAddress keeps a configured address, which may hold a password, away from the model.
func withoutAddress(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}
