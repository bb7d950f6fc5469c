package shell

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/matryer/is"
)

func TestWordsAreSplitAsAShellWould(t *testing.T) {
	for text, want := range map[string][]string{
		`ls  -l	x`:           {"ls", "-l", "x"},
		`echo 'a; b' "c|d"`:  {"echo", "a; b", "c|d"},
		`echo '' a""b`:       {"echo", "", "ab"},
		`echo a\ b \;`:       {"echo", "a b", ";"},
		`grep "\d \"x\"" é`:  {"grep", `\d "x"`, "é"},
		`echo '$(id)' 'a\b'`: {"echo", "$(id)", `a\b`},
	} {
		got, err := splitWords(text)
		is.New(t).NoErr(err)
		is.New(t).Equal(got, want)
	}
}

func TestShellSyntaxCannotDodgeTheListOfPrograms(t *testing.T) {
	settings := Settings{AllowPrograms: []string{"echo"}}
	for _, text := range []string{
		"id", "echo a; id", "echo a && id", "echo a | id", "echo $(id)", "echo `id`", "echo a\nid", "echo <(id)",
		"echo a > file", "./echo", "/tmp/echo", "PATH=. echo", "sh -c echo", "echo 'open", `echo a\`, "''", " ",
	} {
		if argv, err := settings.argv(text); err == nil {
			t.Errorf("%q was accepted as %q", text, argv)
		}
	}
}

func TestLongOutputKeepsBothEndsWithinTheBudget(t *testing.T) {
	is := is.New(t)
	for budget := 200; budget < 210; budget++ {
		got := shorten("first"+strings.Repeat("€", 1000)+"last", budget)
		is.True(len(got) <= budget)
		is.True(utf8.ValidString(got))
		is.True(strings.HasPrefix(got, "first") && strings.HasSuffix(got, "last"))
		is.True(strings.Contains(got, "bytes left out"))
	}
}

func TestSettingsThatCannotWorkAreNamed(t *testing.T) {
	is := is.New(t)
	is.NoErr(Defaults().Validate())
	for key, change := range map[string]func(*Settings){
		"timeout":          func(s *Settings) { s.Timeout = 60 },
		"max_output_bytes": func(s *Settings) { s.MaxOutputBytes = 0 },
		"read_paths":       func(s *Settings) { s.ReadPaths = []string{"~/notes"} },
		"allow_programs":   func(s *Settings) { s.AllowPrograms = []string{"./run.sh"} },
	} {
		settings := Defaults()
		change(&settings)
		err := settings.Validate()
		is.True(err != nil && strings.Contains(err.Error(), "tools.exec."+key))
	}
}
