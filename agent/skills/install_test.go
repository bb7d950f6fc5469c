package skills

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"
)

const tea = "---\nname: tea\ndescription: Brew tea\n---\nBoil."

// zipOf and tarOf take pairs of name and content. A content of "->" makes a symbolic link.
func zipOf(pairs ...string) string {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for i := 0; i < len(pairs); i += 2 {
		header := &zip.FileHeader{Name: pairs[i], Method: zip.Deflate}
		if pairs[i+1] == "->" {
			header.SetMode(fs.ModeSymlink)
		}
		file, _ := writer.CreateHeader(header)
		file.Write([]byte(pairs[i+1]))
	}
	writer.Close()
	return archive.String()
}

func tarOf(pairs ...string) string {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	writer := tar.NewWriter(zipped)
	writer.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "commit"}})
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] == "->" {
			writer.WriteHeader(&tar.Header{Name: pairs[i], Typeflag: tar.TypeSymlink, Linkname: ".."})
			continue
		}
		writer.WriteHeader(&tar.Header{Name: pairs[i], Size: int64(len(pairs[i+1])), Mode: 0o4755})
		writer.Write([]byte(pairs[i+1]))
	}
	writer.Close()
	zipped.Close()
	return archive.String()
}

func saved(t *testing.T, name, content string) string {
	return filepath.Join(folder(t, name, content), name)
}

func namesUnder(dir string) string {
	var names []string
	fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		names = append(names, name)
		return nil
	})
	return strings.Join(names[1:], " ")
}

func TestEverySourceInstallsTheSameSkill(t *testing.T) {
	for name, source := range map[string]string{
		"folder":        folder(t, "SKILL.md", tea, "bin/brew", "sh", ".git/HEAD", ""),
		"zip":           saved(t, "x.zip", zipOf("SKILL.md", tea, "bin/brew", "sh")),
		"Finder's zip":  saved(t, "x.zip", zipOf("x/", "", "x/SKILL.md", tea, "x/bin/brew", "sh", "__MACOSX/x/._SKILL.md", "")),
		"Windows's zip": saved(t, "x.ZIP", zipOf(`x\`, "", `x\SKILL.md`, tea, `x\bin\`, "", `x\bin\brew`, "sh")),
		"tar.gz":        saved(t, "x.tgz", tarOf("./x-1.0/SKILL.md", tea, "./x-1.0/bin/brew", "sh")),
		"unnamed":       saved(t, "tea.tar.gz", tarOf("SKILL.md", "Brew tea", "bin/brew", "sh")),
	} {
		t.Run(name, func(t *testing.T) {
			is, dir := is.New(t), filepath.Join(t.TempDir(), "skills")
			skill, err := Install(dir, source, false)
			is.NoErr(err)
			is.Equal(line(skill.Name, skill.Description), "- tea: Brew tea")
			is.Equal(namesUnder(dir), "tea tea/SKILL.md tea/bin tea/bin/brew")
			info, _ := os.Stat(filepath.Join(dir, "tea/bin/brew"))
			is.Equal(info.Mode()&^0o100, fs.FileMode(0o600))
		})
	}
}

func TestABadArchiveIsRefusedAndChangesNothing(t *testing.T) {
	huge := strings.Repeat("0", maxSkillBytes+1)
	many := []string{"SKILL.md", tea}
	for i := range maxSkillEntries {
		many = append(many, fmt.Sprint(i, "/"), "")
	}
	for _, pack := range []func(...string) string{zipOf, tarOf} {
		for _, c := range []struct {
			files []string
			want  string
		}{
			{[]string{"SKILL.md", tea, "../../../escape", "x"}, "outside"},
			{[]string{"SKILL.md", tea, `..\..\escape`, "x"}, "outside"},
			{[]string{"SKILL.md", tea, "/escape", "x"}, "outside"},
			{[]string{"SKILL.md", tea, "link", "->", "link/escape", "x"}, "a link"},
			{[]string{"SKILL.md", tea, "huge", huge}, "limit of 10 MB"},
			{many, "limit of 1000 files"},
			{[]string{"a/SKILL.md", tea, "b/SKILL.md", tea}, "no SKILL.md at its top"},
			{[]string{"SKILL.md", "caf\xe9"}, "save it as UTF-8"},
		} {
			home := folder(t, "skills/tea/SKILL.md", "old")
			_, err := Install(filepath.Join(home, "skills"), saved(t, "x", pack(c.files...)), true)
			wantError(t, err, c.want)
			is.New(t).Equal(namesUnder(home), "skills skills/tea skills/tea/SKILL.md")
		}
	}
	_, err := Install(t.TempDir(), saved(t, "SKILL.md", tea), false)
	wantError(t, err, "not a folder, a .zip or a .tar.gz")
	_, err = Install(t.TempDir(), saved(t, "x", tarOf("SKILL.md", tea, ".git/huge", huge+huge)), false)
	wantError(t, err, "limit of 10 MB")
}

func TestADeclaredNameCannotChooseThePlace(t *testing.T) {
	is, dir := is.New(t), t.TempDir()
	_, err := Install(dir, saved(t, "my tea.zip", zipOf("SKILL.md", "---\nname: ../escape\n---")), false)
	is.NoErr(err)
	is.Equal(namesUnder(dir), "my-tea my-tea/SKILL.md")
}

func TestASkillInAnotherLetterCaseIsTheSameSkill(t *testing.T) {
	is := is.New(t)
	dir, source := folder(t, "Tea/SKILL.md", "old"), folder(t, "SKILL.md", tea)
	_, err := Install(dir, source, false)
	is.True(errors.Is(err, ErrInstalled))
	_, err = Install(dir, source, true)
	is.NoErr(err)
	_, catalogue := listed(t, dir)
	is.Equal(catalogue, "- Tea: Brew tea")
	is.Equal(namesUnder(dir), "Tea Tea/SKILL.md")
}

func TestOnlyForceReplacesASkill(t *testing.T) {
	is := is.New(t)
	dir, source := folder(t, "tea/SKILL.md", "old", "tea/stale", ""), folder(t, "SKILL.md", tea)
	_, err := Install(dir, source, false)
	is.True(errors.Is(err, ErrInstalled))
	is.Equal(namesUnder(dir), "tea tea/SKILL.md tea/stale")
	_, err = Install(dir, source, true)
	is.NoErr(err)
	is.Equal(namesUnder(dir), "tea tea/SKILL.md")
}

func standInRegistry(t *testing.T) Registry {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, ok := map[string]string{
			"/hub/api/v1/search?limit=2&nonSuspiciousOnly=true&q=tea+%26+cake": `{"results":[{"slug":null},{"slug":"../x"},
				{"score":0.9,"slug":"chai","summary":"Brew\ntea","version":"1.2.3"},{"slug":"cake","summary":null,"version":"2","ownerHandle":"ann"},{"slug":"third"}]}`,
			"/hub/api/v1/skills/chai":                      `{"skill":{"slug":"chai"},"latestVersion":{"version":"1.2.3"},"moderation":null}`,
			"/hub/api/v1/skills/shady":                     `{"moderation":{"isSuspicious":true}}`,
			"/hub/api/v1/skills/virus":                     `{"moderation":{"isMalwareBlocked":true}}`,
			"/hub/api/v1/skills/portal":                    `<html>`,
			"/hub/api/v1/download?slug=chai&version=1.2.3": zipOf("SKILL.md", tea),
			"/hub/api/v1/download?slug=chai&version=1.0.0": zipOf("SKILL.md", "Older"),
			"/hub/api/v1/download?slug=chai&version=huge":  strings.Repeat("PK", maxSkillBytes/2+1),
		}[r.RequestURI]
		if !ok || r.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	return Registry{URL: server.URL + "/hub/", Token: "token", Client: server.Client()}
}

func TestARegistryIsSearched(t *testing.T) {
	is := is.New(t)
	found, err := standInRegistry(t).Search(t.Context(), "tea & cake", 2)
	is.NoErr(err)
	is.Equal(found, []Listing{{"chai", "1.2.3", "Brew tea", ""}, {"cake", "2", "", "ann"}})
	is.Equal(found[1].String(), "- @ann/cake (2)")
	_, err = Registry{}.Search(t.Context(), "tea", 1)
	wantError(t, err, "tools.skills.registry_url")
}

func TestARegistrysSkillIsInstalledUnderItsSlug(t *testing.T) {
	is, registry, dir := is.New(t), standInRegistry(t), t.TempDir()
	for version, want := range map[string]string{"": "Brew tea", "latest": "Brew tea", "1.0.0": "Older"} {
		skill, err := registry.Install(t.Context(), dir, "chai", version, true)
		is.NoErr(err)
		is.Equal(skill.Description, want)
	}
	for _, c := range []struct{ slug, version, want string }{
		{"shady", "", "flagged"}, {"virus", "", "flagged"}, {"missing", "", "404"}, {"portal", "", "not the JSON"},
		{"chai", "huge", "limit of 10 MB"}, {"../chai", "", "cannot name a skill"}, {"", "", "cannot name a skill"},
	} {
		_, err := registry.Install(t.Context(), dir, c.slug, c.version, true)
		wantError(t, err, c.want)
	}
	is.Equal(namesUnder(dir), "chai chai/SKILL.md")
}

func TestOwnersAndSkillsOnGitHubAreInstalledOrExplained(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimPrefix(r.RequestURI, "/api/v1/") {
		case "skills/pdf":
			w.WriteHeader(http.StatusConflict)
			fmt.Fprint(w, `{"code":"AMBIGUOUS_SKILL_SLUG","matches":[{"ownerHandle":"a","slug":"pdf"},{"ownerHandle":"b","slug":"pdf"}]}`)
		case "download?ownerHandle=b&slug=pdf":
			fmt.Fprint(w, zipOf("SKILL.md", tea))
		case "download?slug=far":
			fmt.Fprint(w, `{"sourceRef":"public-github","repo":"o/r","path":"skills/far","archiveUrl":"https://example.test/r.zip"}`)
		case "download?slug=held":
			http.Error(w, "Pending a security scan.", http.StatusLocked)
		default:
			fmt.Fprint(w, `{"latestVersion":null}`)
		}
	}))
	t.Cleanup(server.Close)
	registry, dir := Registry{URL: server.URL, Client: server.Client()}, t.TempDir()
	for name, want := range map[string]string{
		"pdf": "choose one: @a/pdf, @b/pdf", "held": `423 Locked: "Pending a security scan."`, "@b/../pdf": "cannot name a skill",
		"far": `download "https://example.test/r.zip", unpack it, and give its folder "skills/far"`,
	} {
		_, err := registry.Install(t.Context(), dir, name, "", false)
		wantError(t, err, want)
	}
	for _, name := range []string{"@b/pdf", "b/pdf"} {
		_, err := registry.Install(t.Context(), dir, name, "", true)
		is.New(t).NoErr(err)
	}
	is.New(t).Equal(namesUnder(dir), "pdf pdf/SKILL.md")
}
