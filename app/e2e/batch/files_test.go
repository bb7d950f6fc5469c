package batch_test

import (
	"testing"

	"golang.org/x/text/encoding/unicode"

	"picoclaw-lite/agent/ollama/ollamatest"
)

func utf16(text string) string {
	saved, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return saved
}

func TestCSVComesBackAsItWasSaved(t *testing.T) {
	f := start(t)
	for _, c := range [][2]string{
		{"\ufeffid,text\r\n1,café\r\n", "\ufeffid,text,output,error\r\n1,café,café,\r\n"},
		{"id,text\r1,a\r", "id,text,output,error\n1,a,a,\n"},
		{"Name, first, last; TEXT \nx;a, b\n", "Name, first, last;\" TEXT \";output;error\nx;a, b;a, b;\n"},
		{utf16("id\ttext\r\n1\t日本\r\n"), utf16("id\ttext\toutput\terror\r\n1\t日本\t日本\t\r\n")},
		{"sep=|\nid|text\n1|a;b\n", "sep=|\nid|text|output|error\n1|a;b|a;b|\n"},
		{"text,id\n\"a\n\"\"b\"\"\",1", "text,id,output,error\n\"a\n\"\"b\"\"\",1,\"a\n\"\"b\"\"\",\n"},
		{"\n,\ntext,id,\na\n,\nb,2,note\n", "text,id,,output,error\na,,,a,\nb,2,note,b,\n"},
		{"text\nHallo, Welt\n\"a;b\"\n", "text,output,error\n\"Hallo, Welt\",\"Hallo, Welt\",\na;b,a;b,\n"},
		{"text,error\na,mine\n", "text,error,batch_output,batch_error\na,mine,a,\n"},
	} {
		result := f.batch(f.file("ROWS.CSV", c[0]), "--column", "text")
		f.Exits(result, 0)
		f.Equal(result.Stdout, c[1])
	}
}

func TestACharsetIsNamedAndNeverGuessed(t *testing.T) {
	f := start(t)
	path := f.file("rows.csv", "id;text\r\n1;\xe8aj \x80\r\n")
	f.Exits(f.batch(path), 1, "not UTF-8", "--charset")
	f.Exits(f.batch(path, "--charset", "western"), 1, `"western" is unknown`)
	f.Exits(f.batch(path, "--charset", "utf-8"), 1, "not text in utf-8")
	f.Exits(f.batch(f.file("a.xlsx", "PK\x03\x04\x14\x00\xff"), "--charset", "latin1"), 1, "not text in latin1")
	f.Equal(f.asked(), 0)

	for charset, text := range map[string]string{"Windows-1250": "čaj €", " cp1252": "èaj €", "windows-1251": "иaj Ђ"} {
		result := f.batch(path, "--column", "text", "--charset", charset)
		f.Equal(result.Stdout, "\ufeffid;text;output;error\r\n1;"+text+";"+text+";\r\n")
	}
	savedAnew := f.file("rows.csv", "text\nčaj\n")
	f.Equal(f.batch(savedAnew, "--column", "text", "--charset", "cp1250").Stdout, "text,output,error\nčaj,čaj,\n")
}

func TestARowWithAStrayCommaIsRefusedAlone(t *testing.T) {
	f := start(t)
	result := f.batch(f.file("rows.csv", "text,id\nNo, thanks,1\nYes,2,\n"), "--column", "text")
	f.Exits(result, 1, "no answer: 1")
	f.Holds(result.Stdout, `No," thanks",1,,"the row has more cells than the header`, "\nYes,2,,Yes,\n")
	f.Equal(f.asked(), 1)
}

func TestNoAnswerBecomesAFormula(t *testing.T) {
	f := start(t)
	path := f.file("rows.csv", "text\na\n")
	for answer, cell := range map[string]string{
		"=1+1": "'=1+1", "@SUM(A1)": "'@SUM(A1)", "+A1": "'+A1", "-1+1": "'-1+1", "- milk": "'- milk", "\x1b=1": "'=1",
		"\u200b=1": "'\u200b=1", "＝1": "'＝1", "-3.5": "-3.5", "a=b": "a=b",
	} {
		f.Ollama.Script(ollamatest.Text(answer))
		f.Equal(f.batch(path, "--again").Stdout, "text,output,error\na,"+cell+",\n")
	}
}

func TestAWholeRowIsJSONWithoutItsRightAnswer(t *testing.T) {
	f := start(t)
	f.Exits(f.batch(f.file("rows.csv", "a,a,,Label\n<é>,2,3,secret\n"), "--expect", "label"), 0, "Right: 0 of 1")
	f.Equal(f.LastRequest().Last().Content, `{"a":"<é>","a_2":"2","column_3":"3"}`)

	f.Home.Must("webhooks", "update", "w", "--template", "{{.JSON.who}} is {{.JSON.age}}")
	f.Holds(f.batch(f.file("rows.csv", "who,age\nAnn,7\n")).Stdout, "Ann,7,Ann is 7,")
	result := f.batch(f.file("rows.jsonl", "\ufeff"+`{"who": "Bo", "age": 12345678901234567890}`+"\r\n\r\n"+`{"age":1}`))
	f.Exits(result, 1, "no answer")
	f.Holds(result.Stdout,
		`{"who": "Bo", "age": 12345678901234567890,"error":"","output":"Bo is 12345678901234567890"}`+"\n",
		`{"age":1,"error":"the body does not fit the webhook's template`)
}

func TestExpectIgnoresLayoutAndJudgesOnlyRowsWithARightAnswer(t *testing.T) {
	f := start(t)
	rows := `{"in":"Spam.","want":" spam"}
{"in":"{\"b\": 1.0, \"a\": 2}","want":{"a":2,"b":1}}
{"in":"unlabelled"}
{"in":"ham","want":"eggs"}
{"in":"ham","want":"spam"}
{"in":"Ham","want":"spam"}
{"in":" ","want":"spam"}
`
	result := f.batch(f.file("rows.jsonl", rows), "--column", "in", "--expect", "want")
	f.Exits(result, 1, "Right: 2 of 6 (33%)", `2  expected "spam", got "ham"`+"\n"+`     1  expected "eggs"`)
	f.Holds(result.Stdout, "the row's input is empty")
}

func TestAnAnswerThatWasCutOffSaysSo(t *testing.T) {
	f := start(t)
	f.Ollama.Script(ollamatest.Reply{Content: "half", DoneReason: "length"})
	f.Holds(f.batch(f.numbers(1)).Stdout, "half", "ran out of tokens")
}

func TestAFileThatCannotBeReadCostsNoRequest(t *testing.T) {
	f := start(t, "runs.max_input", "1048576")
	for _, c := range [][3]string{
		{"a.csv", "id,body\n1,a\n", `no column "text": name one of ["body" "id"]`},
		{"a.csv", "id,text\n1,a\n2,\"b\n3,c\n", "line 3"},
		{"a.csv", "text\n\xcf\xf0\xe8\xe2\xe5\xf2\n", "UTF-8"},
		{"a.xlsx", "PK\x03\x04\x14\x00\x06\x00\x08\x00\xff", "save it as CSV"},
		{"a.jsonl", "{\"text\":\"a\"}\n{\"text\":\n", "line 2"},
		{"a.json", "[\n{\"text\":\"a\"}\n]", "line 1"},
		{"a.csv", string(make([]byte, 1<<20+1)), "the limit is 1048576"},
	} {
		f.Exits(f.batch(f.file(c[0], c[1]), "--column", "text"), 1, c[0], c[2])
	}
	f.Equal(f.asked(), 0)
}
