package agent

import (
	"testing"

	"github.com/matryer/is"
)

func TestAPropertyThatIsNamedLikeAKeywordIsTreatedAsAnyOther(t *testing.T) {
	is := is.New(t)
	for _, name := range []string{"plain", "default", "enum", "const", "examples", "pattern", "type", "properties"} {
		with := func(rules string) []byte {
			return []byte(`{"properties":{"z":true,"` + name + `":{` + rules + `}},"anyOf":[{"const":{"pattern":"data"}}]}`)
		}
		is.Equal(string(formatOf(with(`"type":"string","pattern":"^\\d$","maxLength":5000`))), string(with(`"type":"string"`)))
		is.NoErr(CheckSchema(with(`"type":["string","null"]`)))
		is.True(CheckSchema(with(`"type":"bool"`)) != nil)
	}
}
