package web

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"os"

	"picoclaw-lite/store"
)

// Upload is a request's body, which lies on the disk if it is large, and the files that are taken from it.
type Upload struct {
	// Bytes is nil for a body of over store.MaxInput, which is File.
	Bytes []byte
	File  store.File
	// Hash is that of the body as it arrived.
	Hash string

	store  *store.Store
	opened *os.File
	saved  []store.File
}

// NewUpload returns an empty Upload. Close it.
func NewUpload(db *store.Store) *Upload { return &Upload{store: db} }

// Receive reads a body of up to limit bytes.
func (u *Upload) Receive(w http.ResponseWriter, r *http.Request, limit int64) error {
	if limit <= store.MaxInput {
		body, err := ReadBody(w, r)
		u.Bytes, u.Hash = body, store.BodyHash(body)
		return err
	}
	if r.ContentLength > limit {
		_, _ = ReadBody(w, r) // so that the sender gets the answer and no reset
		return u.store.InputTooLarge()
	}
	err := u.Replace(r.Body)
	u.Hash = u.ContentHash()
	return bodyError(err)
}

// ContentHash is the SHA-256 of the body as it is now.
func (u *Upload) ContentHash() string {
	if u.Bytes == nil {
		return u.File.ID
	}
	return store.BodyHash(u.Bytes)
}

// Replace makes other content the body, such as what it unpacks to.
func (u *Upload) Replace(content io.Reader) (err error) {
	u.Bytes, err = io.ReadAll(io.LimitReader(content, store.MaxInput+1))
	if err != nil || len(u.Bytes) <= store.MaxInput {
		return err
	}
	head := bytes.NewReader(u.Bytes)
	u.Bytes = nil
	u.File, err = u.Save("", "", io.MultiReader(head, content))
	return err
}

// Open reads the body from its start, and ends any earlier reading.
func (u *Upload) Open() io.Reader {
	if u.Bytes != nil || u.File.ID == "" {
		return bytes.NewReader(u.Bytes)
	}
	u.opened.Close()
	file, err := u.store.OpenFile(u.File)
	if err != nil {
		return failedReader{err}
	}
	u.opened = file
	return file
}

// Save streams a file to the disk. Close removes it, unless a stored call has it by then.
func (u *Upload) Save(name, contentType string, content io.Reader) (store.File, error) {
	if len(u.saved) > store.MaxFiles+2 { // the body, packed and unpacked, may be among them
		return store.File{}, store.Errorf(store.Invalid, "the call has too many files: send at most %d at once", store.MaxFiles)
	}
	file, err := u.store.SaveFile(name, contentType, content)
	u.saved = append(u.saved, file)
	return file, err
}

// SaveBase64 is Save for the content of a JSON field, which may be a data: URL.
func (u *Upload) SaveBase64(field, name string, encoded io.Reader) (store.File, error) {
	text := bufio.NewReader(encoded)
	start, _ := text.Peek(256) // a shorter text is all there
	if prefix, _, found := bytes.Cut(start, []byte(";base64,")); found && bytes.HasPrefix(start, []byte("data:")) {
		_, _ = text.Discard(len(prefix) + len(";base64,"))
	}
	file, err := u.Save(name, "", base64.NewDecoder(base64.StdEncoding, text))
	if store.CodeOf(err) == store.Internal || err == nil && file.Size == 0 {
		return file, store.Errorf(store.Invalid, "%s is empty or not base64: encode the file as `base64 FILE` does", field)
	}
	return file, err
}

// Submit stores the request's call, and then lets go of all else, since the wait for its result may be long.
func (u *Upload) Submit(r *http.Request, queue Queue, call store.NewCall) (store.Receipt, error) {
	defer r.Body.Close()
	defer u.Close()
	u.opened.Close() // Windows renames no file that is open
	return queue.Submit(call)
}

// Close removes what was saved and is no call's. It may be called twice.
func (u *Upload) Close() {
	u.opened.Close()
	for _, file := range u.saved {
		file.Discard()
	}
	*u = Upload{}
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }
