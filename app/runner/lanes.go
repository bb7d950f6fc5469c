package runner

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// turnLength is how many calls of one lane start in a row while other lanes wait.
const turnLength = 8

// lanes orders the async calls that may start. A lane is one webhook's or stack's calls with one model and
// prompt prefix, which Ollama has cached after the first. Lanes take turns in rounds, so the first call of a
// lane is passed over by at most two turns of each other lane: the rest of this round, and part of the next.
type lanes struct {
	byName  map[string]*lane
	round   []*lane
	current *lane
	started int // in the current turn
}

type lane struct {
	name string
	// calls may hold entries that have since started or ended; they are skipped.
	calls []*entry
	// paused lanes wait for their Ollama.
	paused bool
}

func newLanes() lanes { return lanes{byName: map[string]*lane{}, current: &lane{}} }

func (l *lanes) of(e *entry) *lane {
	own := l.byName[e.Lane]
	if own == nil {
		if own = l.current; own.name != e.Lane {
			own = &lane{name: e.Lane}
		}
		l.byName[e.Lane] = own
	}
	e.Lane = own.name // a backlog shares one copy
	return own
}

func (l *lanes) push(e *entry) {
	own := l.of(e)
	own.calls = append(own.calls, e)
}

// hold puts a call back at the head of its lane, and pauses the lane.
func (l *lanes) hold(e *entry) {
	own := l.of(e)
	own.calls, own.paused = slices.Insert(own.calls, 0, e), true
}

func (l *lanes) resume() {
	for _, lane := range l.byName {
		lane.paused = false
	}
}

// next takes the call whose turn it is, or returns nil.
func (l *lanes) next() *entry {
	for l.started >= turnLength || !l.ready(l.current) {
		if len(l.round) == 0 {
			l.planRound()
		}
		if len(l.round) == 0 {
			l.started = 0
			return nil
		}
		l.current, l.round, l.started = l.round[0], l.round[1:], 0
	}
	e := l.current.calls[0]
	l.current.calls[0], l.current.calls = nil, l.current.calls[1:]
	l.started++
	return e
}

// ready reports whether a lane has a call to start, and forgets it if it has none at all.
func (l *lanes) ready(own *lane) bool {
	for len(own.calls) > 0 && own.calls[0].state != queued {
		own.calls[0], own.calls = nil, own.calls[1:]
	}
	if len(own.calls) == 0 && l.byName[own.name] == own {
		own.calls, own.paused = nil, false
		delete(l.byName, own.name)
	}
	return len(own.calls) > 0 && !own.paused
}

// planRound sorts the waiting lanes by name, which groups them by model and prefix. The round begins
// with the model that is loaded, and ends with the lane that has just had its turn.
func (l *lanes) planRound() {
	l.round = slices.DeleteFunc(slices.Collect(maps.Values(l.byName)), func(own *lane) bool { return !l.ready(own) })
	loaded, _, _ := strings.Cut(l.current.name, " ")
	rank := func(own *lane) int {
		switch {
		case own == l.current:
			return 2
		case strings.HasPrefix(own.name, loaded+" "):
			return 0
		}
		return 1
	}
	slices.SortFunc(l.round, func(a, b *lane) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.name, b.name)) })
}
