VERSION ?= $(patsubst v%,%,$(shell git describe --tags --always --dirty 2>/dev/null || echo dev))
PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
# Tools that the build installs for itself.
export CACHE ?= $(HOME)/.cache/picoclaw-lite

OUT ?= picoclaw-lite
LINTER_VERSION := 2.12.2
LINTER := $(CACHE)/golangci-lint-$(LINTER_VERSION)
# Build tags of our own, so that the linter sees the tests behind them too.
TAGS = $(filter-out unix windows linux darwin race ignore,$(sort $(shell git grep -h '^//go:build [a-z0-9_]*$$' -- '*_test.go' | cut -d' ' -f2)))
# These take 2.4 MB off the binary. The tags leave out man pages and HTTP/2, which nothing here needs.
# Inlining stays on only where the time is spent: in SQLite, in Go's runtime and in counting tokens.
SMALL := -tags urfave_cli_no_docs,nethttpomithttp2 -gcflags=all=-l -gcflags=modernc.org/...= -gcflags=runtime= -gcflags=internal/...= \
	-gcflags=picoclaw-lite/agent/ollama=
# Runs tests with their tools, on the binary that is released.
TESTED = PICOCLAW_TEST_BINARY="$(abspath $(OUT))" app/e2e/scripts/with-test-tools.sh
# The race detector leaves out SQLite's translated C, where it would spend most of its time. It must watch
# the driver, or it sees false races.
RACE := -race -gcflags=modernc.org/sqlite/lib=-race=false -gcflags=modernc.org/libc=-race=false
# Tests with RealOllama in their names run on an old release too.
REAL_PACKAGES = $(addprefix ./,$(sort $(dir $(shell grep -rl --include='*_test.go' '^func Test.*RealOllama' agent app))))

.PHONY: build install lint quick test test-flags demo bench soak dist

build:
	CGO_ENABLED=0 go build -trimpath $(SMALL) -ldflags "-s -w -funcalign=4 -X picoclaw-lite/app.version=$(VERSION)" -o "$(OUT)" .

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 "$(OUT)" "$(DESTDIR)$(PREFIX)/bin/picoclaw-lite"
	@case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo "Add $(PREFIX)/bin to your PATH to run picoclaw-lite by name.";; esac

# conda-forge has the linter ready. Without micromamba it is compiled, which takes minutes.
lint:
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "Run gofmt -w on:" $$unformatted; exit 1; }
	@test -x "$(LINTER)/bin/golangci-lint" || app/e2e/scripts/conda-install.sh "$(LINTER)" golangci-lint=$(LINTER_VERSION) || \
		GOBIN="$(LINTER)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINTER_VERSION)
	"$(LINTER)/bin/golangci-lint" run --allow-parallel-runners $(addprefix --build-tags=,$(TAGS)) ./...
	@! command -v npx >/dev/null || npx --yes -p typescript@7.1.2 tsc -p web/dashboard/jsconfig.json

# The tests that need only Go. The binary is built with the usual flags, so that it shares their compiled packages.
quick:
	CGO_ENABLED=0 go build -o "$(OUT)" .
	CGO_ENABLED=0 PICOCLAW_TEST_BINARY="$(abspath $(OUT))" go test -short -p 4 -count=1 ./...

test: build
	@$(TESTED) go test $(RACE) -count=1 ./...
	@$(TESTED) --old-ollama go test $(RACE) -count=1 -run RealOllama $(REAL_PACKAGES)

test-flags:
	@echo $(RACE)

demo: build
	@app/release/demo.sh "$(OUT)"

bench: build
	@$(TESTED) go test -C app/e2e/bench -tags bench -timeout 30m -run "$(ONLY)"

soak: build
	@PICOCLAW_SOAK=1 $(TESTED) go test -count=1 -timeout 60m -v ./app/e2e/faults

dist: export MAINTAINER ?= $(shell git config user.name) <$(shell git config user.email)>
dist:
	@app/release/dist.sh "$(VERSION)" "$$MAINTAINER"
