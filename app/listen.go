package app

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
	"picoclaw-lite/web/signature"
)

var (
	errHeardAll    = &store.Error{Code: store.Unavailable, Message: "the listener has had its --count"}
	errCannotPrint = &store.Error{Code: store.Unavailable, Message: "the listener cannot print"}
)

func (p *program) listenCommand() *cli.Command {
	return &cli.Command{
		Name: "listen", Usage: "receive callbacks, verify them and print them",
		Description: `Prints the body of each callback whose signature fits one of this home's keys:
those in the formats goclaw and text.

   picoclaw-lite listen --port 9000
   picoclaw-lite listen --webhook notes --count 1`,
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "port", Value: 9000, Usage: "listen on this `PORT` of 127.0.0.1"},
			textFlag("webhook", "take the callbacks of this `WEBHOOK` only"),
			&cli.IntFlag{
				Name: "count", Usage: "exit after `N` callbacks, or with 1 at the first that is not genuine",
				DefaultText: "never",
			},
			tenantFlag(),
		},
		Action: func(c *cli.Context) error {
			if c.IsSet("count") && c.Int("count") < 1 {
				return misuse(c, "--count must be 1 or more")
			}
			return p.withRecords(sealing, p.listen)(c)
		},
	}
}

// listener verifies and prints callbacks.
type listener struct {
	*program
	records
	webhookID string
	stop      context.CancelCauseFunc
	wanted    int // callbacks until the end, unless it is 0

	mu      sync.Mutex
	printed int
}

func (p *program) listen(c *cli.Context, r records) (err error) {
	ctx, release := interruptible(c)
	defer release()
	l := &listener{program: p, records: r, wanted: c.Int("count")}
	ctx, l.stop = context.WithCancelCause(ctx)
	if l.webhookID, err = r.webhookID(c); err != nil {
		return err
	}
	listeners, err := web.Listen("127.0.0.1", c.Int("port"))
	if err != nil {
		return err
	}
	log := p.newLogger(false)
	server := web.NewServer(web.Handle(log, l.receive), log)
	for _, socket := range listeners {
		go func() { _ = server.Serve(socket) }() // until Shutdown
	}
	p.note("Listening. Use http://%s/ as the callback URL.", listeners[0].Addr())
	<-ctx.Done()

	grace, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = server.Shutdown(grace) // a connection that is still open has nothing to lose
	if cause := context.Cause(ctx); !errors.Is(cause, errHeardAll) && (l.wanted > 0 || errors.Is(cause, errCannotPrint)) {
		return cause
	}
	return nil
}

func (l *listener) receive(w http.ResponseWriter, r *http.Request) error {
	if r.Method != http.MethodPost {
		return web.WrongMethod(w, r, http.MethodPost)
	}
	body, err := web.ReadBody(w, r)
	if err != nil {
		return l.refuse(err)
	}
	proof, err := l.verify(r, body)
	if err != nil {
		return l.refuse(err)
	}
	return l.print(string(body), proof)
}

// refuse answers 401, which is final, unless the fault is ours and the sender should try again.
func (l *listener) refuse(cause error) error {
	refusal := store.Errorf(store.Unauthenticated, "refused a callback: %v", cause)
	if store.CodeOf(cause) == store.Unavailable {
		refusal.Code = store.Unavailable
	}
	if l.wanted > 0 {
		l.stop(refusal)
	} else {
		l.note("%v", refusal)
	}
	return refusal
}

// print acknowledges only what it has printed. The sender keeps the rest for the next listener.
func (l *listener) print(line, proof string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.wanted > 0 && l.printed == l.wanted {
		return errHeardAll
	}
	if isTerminal(l.stdout) {
		line = printable(line)
	}
	if _, err := fmt.Fprintln(l.stdout, line); err != nil {
		l.stop(fmt.Errorf("%w: %w", errCannotPrint, err))
		return errCannotPrint
	}
	l.note("Verified %s.", proof)
	l.printed++
	if l.printed == l.wanted {
		l.stop(errHeardAll)
	}
	return nil
}

// verify returns what proves a callback genuine.
func (l *listener) verify(r *http.Request, body []byte) (string, error) {
	header := r.Header.Get(signature.CallbackHeader)
	if header == "" {
		if token := l.cfg.Channels.MagicForm.Token; l.webhookID != "" || token == "" || !web.SameToken(web.Bearer(r), token) {
			return "", errors.New("it has neither a signature nor MagicForm's token")
		}
		return "MagicForm's token", nil
	}
	signed, err := signature.Parse(header)
	if err == nil {
		err = signed.CheckTime(time.Now())
	}
	if err != nil {
		return "", err
	}
	// Only its own webhook may tell of a stored call. A sample or a text names none, so any webhook may have sent it.
	var outcome web.Outcome
	_ = json.Unmarshal(body, &outcome)
	call, _ := l.db.Call(l.tenant, outcome.CallID)
	sender := cmp.Or(l.webhookID, call.WebhookID)
	webhooks, err := l.db.LiveWebhooks(l.tenant)
	if err != nil {
		return "", err
	}
	for _, webhook := range webhooks {
		secret, err := l.db.Secret(webhook)
		if err != nil {
			return "", err
		}
		if (sender == "" || sender == webhook.ID) && signed.Matches(secret.SigningKey(), bytes.NewReader(body)) {
			return "the signature of " + webhook.Name, nil
		}
	}
	return "", errors.New("its signature is wrong, or that of another webhook, tenant or home")
}
