package input

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// A placedCell is a piece of a laid-out line, with the characters at which it starts and ends.
type placedCell struct {
	text       string
	start, end int
}

// closeGaps leaves two spaces between the cells of a page's tables, and names the cells that are empty.
// Otherwise nothing would tell money paid out from money paid in.
func closeGaps(page string) string {
	var closed strings.Builder
	var header []placedCell
	cellPattern, gaps := regexp.MustCompile(`\S+( \S+)*`), regexp.MustCompile(`   +`)
	for line := range strings.Lines(page) {
		cells := placeCells(line, cellPattern.FindAllStringIndex(line, maxColumns+1))
		if row, fits := underHeader(cells, header); fits {
			line = strings.Join(row, "  ") + "\n"
		} else if len(cells) > 2 && len(cells) <= maxColumns {
			header = cells
		}
		closed.WriteString(gaps.ReplaceAllString(line, "  "))
	}
	return closed.String()
}

func placeCells(line string, matches [][]int) (cells []placedCell) {
	offset, end := 0, 0
	for _, match := range matches {
		text := line[match[0]:match[1]]
		start := end + match[0] - offset
		offset, end = match[1], start+utf8.RuneCountInString(text)
		cells = append(cells, placedCell{text, start, end})
	}
	return cells
}

// underHeader fills up a row that has fewer cells than its header, if each of them stands under exactly one heading.
func underHeader(cells, header []placedCell) (row []string, fits bool) {
	if len(cells) < 2 || len(cells) >= len(header) {
		return nil, false
	}
	lastEnd := 0
	for _, heading := range header {
		switch {
		case heading.start < lastEnd:
			return nil, false
		case len(cells) == 0: // empty cells at the end shift nothing
			return row, true
		case cells[0].start < heading.end && heading.start < cells[0].end:
			row, lastEnd = append(row, cells[0].text), cells[0].end
			cells = cells[1:]
		default:
			row = append(row, "(empty)")
		}
	}
	return row, len(cells) == 0
}
