package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	// A page is a scan if it has a picture of minScanPixels and no more text than a stamp or a page number.
	maxStampBytes = 100
	minScanPixels = 500_000
)

// scansAmong returns those of some pages, in rising order, that have a large picture.
func (c *conversion) scansAmong(file File, pages []int) (scans []int) {
	if len(pages) == 0 {
		return nil
	}
	first, last := strconv.Itoa(pages[0]), strconv.Itoa(pages[len(pages)-1])
	listing, _ := c.popplerOutput(file, "pdfimages", "-list", "-f", first, "-l", last, "-") // without it, the text must do
	for lines := bufio.NewScanner(listing.open()); lines.Scan(); {
		var page, number int
		var kind string
		var width, height int64
		_, _ = fmt.Sscan(lines.Text(), &page, &number, &kind, &width, &height) // a heading has no size
		if width*height >= minScanPixels && slices.Contains(pages, page) && !slices.Contains(scans, page) {
			scans = append(scans, page)
		}
	}
	return scans
}

func (c *conversion) drawPages(file File, pages []int) {
	for i, number := range pages {
		if err := c.roomForPicture(); err != nil {
			c.skip(within(file, pageRanges(pages[i:])), err)
			break
		}
		draw := func() (image.Image, error) { return c.drawPage(file.open(), number) }
		if err := c.addPicture(draw, upright); err != nil {
			c.skip(within(file, pageRanges([]int{number})), err)
		}
	}
}

func (c *conversion) drawPage(pdf io.Reader, number int) (image.Image, error) {
	var drawn bytes.Buffer
	page := strconv.Itoa(number)
	err := c.poppler(pdf, &drawn, "pdftoppm", "-f", page, "-l", page, "-scale-to", strconv.Itoa(maxSide), "-png", "-")
	if err != nil {
		return nil, err
	}
	picture, err := png.Decode(&drawn)
	if rgb, ok := picture.(*image.RGBA); ok && bytes.Count(rgb.Pix, []byte{0xff}) == len(rgb.Pix) {
		return nil, errors.New("it is blank")
	}
	return picture, err
}

// pageRanges words rising numbers as "page 3" or "pages 1-4, 9".
func pageRanges(numbers []int) string {
	if len(numbers) == 1 {
		return "page " + strconv.Itoa(numbers[0])
	}
	var ranges []string
	for i, number := range numbers {
		if i == 0 || numbers[i-1] != number-1 {
			ranges = append(ranges, strconv.Itoa(number))
		} else if i == len(numbers)-1 || numbers[i+1] != number+1 {
			ranges[len(ranges)-1] += "-" + strconv.Itoa(number)
		}
	}
	return "pages " + strings.Join(ranges, ", ")
}
