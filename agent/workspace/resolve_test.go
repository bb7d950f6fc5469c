package workspace_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"picoclaw-lite/agent/workspace"
)

func rootWithLinks(t testing.TB) tree {
	return plant(t, "root/s1/file", "", "root-other/file", "", "linked-root", "-> root",
		"root/out", "-> ../root-other", "root/self", "-> .", "root/alias", "-> s1", "root/dangling", "-> ../nowhere", "root/loop", "-> loop")
}

func TestResolveAcceptsFoldersUnderTheRoot(t *testing.T) {
	is, d := is.New(t), rootWithLinks(t)
	for relative, want := range map[string]string{
		"s1/c1": "s1/c1", "./s1//c1/": "s1/c1", "alias/c1": "s1/c1", "new/a b/会话": "new/a b/会话", "a..b/..c": "a..b/..c",
	} {
		for _, root := range []string{"root", "linked-root"} {
			dir, err := workspace.Resolve(d.at(root), relative)
			is.NoErr(err)
			is.Equal(dir, d.at("root/"+want))
		}
	}
	dir, err := workspace.Resolve(d.at("not/made/yet"), "s1")
	is.NoErr(err)
	is.Equal(dir, d.at("not/made/yet/s1"))
}

func TestResolveGivesTheReasonForARefusal(t *testing.T) {
	d := rootWithLinks(t)
	for relative, reason := range map[string]string{
		"": "empty", " ": "empty", ".": "root itself", "./": "root itself", "self": "root itself",
		"/data/workspaces/s1/c1": "absolute", `C:\data`: "absolute", `\\host\share`: "absolute",
		"../escape": "traversal", "a/../../etc": "traversal", "foo/..": "traversal", "a/../b": "traversal", `..\escape`: "traversal",
		"out": "escapes", "out/new/c1": "escapes", "dangling/c1": "leads nowhere", "loop": "links",
		"s1/file": "is a file", "s1/file/c1": "cannot be used", "a\x00b": "control", "a\nb": "control",
		strings.Repeat("n", 256): "too long", strings.Repeat("n/", 600): "too long",
	} {
		_, err := workspace.Resolve(d.at("root"), relative)
		wantError(t, err, reason)
		if err != nil && strings.Contains(err.Error(), d.root) {
			t.Errorf("the reason shows the root: %v", err)
		}
	}
}

func FuzzResolveStaysUnderTheRoot(f *testing.F) {
	d := rootWithLinks(f)
	for _, seed := range []string{"s1/c1", "alias/../out", "self/self/out/x", "dangling", `a\..\..`, "./."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, relative string) {
		dir, err := workspace.Resolve(d.at("root"), relative)
		if err != nil {
			return
		}
		is := is.New(t)
		inside, ok := strings.CutPrefix(dir, d.at("root")+string(filepath.Separator))
		first, _, _ := strings.Cut(filepath.ToSlash(inside), "/")
		is.True(ok && inside != "" && filepath.Clean(dir) == dir)
		is.True(first != "out" && first != "self" && first != "dangling") // no link is left to follow
	})
}
