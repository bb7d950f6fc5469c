package input

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // registers the decoder
	"image/jpeg"
	"io"
	"runtime/debug"
	"strings"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
	_ "golang.org/x/image/webp" // registers the decoder
)

const (
	maxSide = 1024
	minSide = 64 // Ollama's Qwen models panic at a side under 32 pixels

	maxPixels = 52_000_000 // a phone's full 50 megapixels; half of that at 16 bits a colour
	// Go's decoder takes up to 15 bytes for each pixel of a progressive JPEG, and poppler's takes 6.
	// So poppler gets the large ones, and without it the limit is lower.
	largeProgressivePixels = 4_000_000
	maxProgressivePixels   = 13_000_000

	upright = 1          // as an EXIF orientation
	jpegEnd = "\xff\xd9" // some cameras leave it out
)

type pictureInfo struct {
	image.Config
	format string
}

// inspectPicture reads only the header.
func inspectPicture(file File) (pictureInfo, error) {
	config, format, err := image.DecodeConfig(file.open())
	limit := int64(maxPixels)
	if config.ColorModel == color.RGBA64Model || config.ColorModel == color.NRGBA64Model {
		limit /= 2
	}
	switch pixels := int64(config.Width) * int64(config.Height); {
	case err != nil:
		return pictureInfo{}, undecodable(err)
	case pixels == 0 || pixels > limit:
		return pictureInfo{}, fmt.Errorf("the picture has %d by %d pixels, and the limit is %d million; scale it down",
			config.Width, config.Height, limit/1e6)
	}
	return pictureInfo{config, format}, nil
}

func undecodable(cause error) error {
	return fmt.Errorf("the picture is damaged or of a rare kind (%w); save it anew as JPEG or PNG", cause)
}

func (c *conversion) roomForPicture() error {
	switch {
	case c.MaxPictures == 0:
		return ErrNoVision
	case len(c.result.Pictures) >= c.MaxPictures:
		return fmt.Errorf("the limit of %d pictures was reached", c.MaxPictures)
	}
	return nil
}

func (c *conversion) picture(file File) error {
	if err := c.roomForPicture(); err != nil {
		return textless{fmt.Errorf("it is a picture, and %w", err)}
	}
	return c.addPicture(func() (image.Image, error) { return c.decodePicture(file) }, orientation(file))
}

// addPicture waits for its turn before it calls decode.
func (c *conversion) addPicture(decode func() (image.Image, error), orientation int) error {
	if err := c.pictures.Acquire(c.ctx, 1); err != nil {
		return err
	}
	defer c.pictures.Release(1)
	defer debug.FreeOSMemory() // or the next picture would be decoded beside this one's remains
	decoded, err := decode()
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	if err := jpeg.Encode(&encoded, fit(decoded, orientation), &jpeg.Options{Quality: 90}); err != nil {
		return err
	}
	c.result.Pictures = append(c.result.Pictures, encoded.Bytes())
	return nil
}

func (c *conversion) decodePicture(file File) (image.Image, error) {
	info, err := inspectPicture(file)
	if err != nil {
		return nil, err
	}
	if pixels := info.Width * info.Height; info.format == "jpeg" && pixels > largeProgressivePixels {
		switch progressive, complete := surveyJPEG(file); {
		case progressive && !complete: // poppler would draw what there is, and not complain
			return nil, undecodable(io.ErrUnexpectedEOF)
		case progressive:
			if drawn, err := c.drawJPEG(file, info); err == nil || pixels > maxProgressivePixels {
				return drawn, err
			}
		}
	}
	ctx, cancel := context.WithTimeoutCause(c.ctx, timeLimit, fmt.Errorf("decoding took longer than %s", timeLimit))
	defer cancel()
	file.Data = watched{ctx, c.abort, file.open()}
	decoded, _, err := image.Decode(io.MultiReader(file.open(), strings.NewReader(jpegEnd)))
	if err != nil {
		return nil, undecodable(err)
	}
	return decoded, nil
}

// orientation returns the EXIF tag of that name. A JPEG has its EXIF data near the start,
// a WebP at the end, and a PNG at either. The libraries for it each take 200 kB of memory at every start.
func orientation(file File) int {
	const reach, tag, entryBytes = 128 << 10, 0x0112, 12
	orders := map[string]binary.ByteOrder{"II*\x00": binary.LittleEndian, "MM\x00*": binary.BigEndian}
	for _, offset := range []int64{0, max(file.Size-reach, 0)} {
		data, _ := io.ReadAll(io.NewSectionReader(file.Data, offset, reach))
		for start, order := range orders {
			at := bytes.Index(data, []byte(start))
			if at < 0 || len(data) < at+8 {
				continue
			}
			exif := data[at:]
			directory := exif[min(order.Uint32(exif[4:]), uint32(len(exif))):]
			for i := 0; 2+(i+1)*entryBytes <= len(directory) && i < int(order.Uint16(directory)); i++ {
				if entry := directory[2+i*entryBytes:]; order.Uint16(entry) == tag {
					return int(order.Uint16(entry[8:]))
				}
			}
		}
	}
	return upright
}

// fit turns a picture upright, scales it down and lays it on white, in one pass.
func fit(picture image.Image, orientation int) *image.RGBA {
	bounds := picture.Bounds()
	longSide := max(bounds.Dx(), bounds.Dy(), maxSide)
	width, height := max(bounds.Dx()*maxSide/longSide, 1), max(bounds.Dy()*maxSide/longSide, 1)
	// Each row of the matrix gives one coordinate of the result from x, y and 1.
	x := [3]float64{float64(width) / float64(bounds.Dx()), 0, 0}
	y := [3]float64{0, float64(height) / float64(bounds.Dy()), 0}
	if orientation >= 5 && orientation <= 8 {
		x, y, width, height = y, x, height, width
	}
	if orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7 {
		x = [3]float64{-x[0], -x[1], float64(width)}
	}
	if orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8 {
		y = [3]float64{-y[0], -y[1], float64(height)}
	}
	canvas := image.NewRGBA(image.Rect(0, 0, max(width, minSide), max(height, minSide)))
	draw.Draw(canvas, canvas.Bounds(), image.White, image.Point{}, draw.Src)
	// Scale would be quicker than Transform, but takes 100 MB for a photo.
	draw.BiLinear.Transform(canvas, f64.Aff3{x[0], x[1], x[2], y[0], y[1], y[2]}, picture, bounds, draw.Over, nil)
	return canvas
}
