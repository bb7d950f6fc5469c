package web

import (
	"io"
	"net/http"
	"time"

	"picoclaw-lite/store"
)

// Only a few bodies over largeBody are in memory at once; the others wait for a while.
const (
	largeBody      = 64 << 10
	maxLargeBodies = 8
	largeBodyWait  = 10 * time.Second
)

// meteredBody takes a slot once more than largeBody has been read from it, which bounds the memory that bodies take.
// Each megabyte gives its sender more time.
type meteredBody struct {
	io.ReadCloser
	control *http.ResponseController
	slots   chan struct{}
	read    int
	hasSlot bool
}

func (b *meteredBody) Read(into []byte) (int, error) {
	if b.read > largeBody && !b.hasSlot {
		select {
		case b.slots <- struct{}{}:
			b.hasSlot = true
		case <-time.After(largeBodyWait):
			return 0, store.Errorf(store.Unavailable, "%d other requests over %d bytes are being served: "+
				"try again shortly", maxLargeBodies, largeBody)
		}
	}
	n, err := b.ReadCloser.Read(into)
	if err == nil && (b.read+n)/store.MaxInput > b.read/store.MaxInput {
		_ = b.control.SetReadDeadline(time.Now().Add(readTimeout)) // fails only on a closed connection
	}
	b.read += n
	return n, err
}

func (b *meteredBody) release() {
	if b.hasSlot {
		b.hasSlot = false
		<-b.slots
	}
}

// Close lets a request that goes on to wait for its call give up its slot.
func (b *meteredBody) Close() error {
	b.release()
	return b.ReadCloser.Close()
}
