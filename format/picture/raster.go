package picture

import (
	"image"
	"image/png"
	"io"
	"math"

	"cartouche/sdo"
	"golang.org/x/image/font"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"
)

// raster is a canvas of pixels.
type raster struct {
	out    io.Writer
	zoom   float64
	pixels *image.RGBA
	filler vector.Rasterizer
	mask   image.Alpha
}

func newRaster(out io.Writer, p page) canvas {
	r := &raster{out: out, zoom: p.zoom, pixels: image.NewRGBA(image.Rect(0, 0, p.pixelsWide, p.pixelsHigh))}
	for i := range r.pixels.Pix {
		r.pixels.Pix[i] = 0xff
	}
	return r
}

// blend lays a colour over a pixel, with an opacity from 0 to 255.
func (r *raster) blend(x, y int, c colour, opacity uint32) {
	pixel := r.pixels.Pix[r.pixels.PixOffset(x, y):][:3]
	for i := range pixel {
		pixel[i] = uint8((uint32(pixel[i])*(255-opacity) + uint32(c>>(16-8*i)&0xff)*opacity + 127) / 255)
	}
}

func (r *raster) fill(rings [][]sdo.Point, c colour, opacity float64) {
	b := sdo.EmptyBox()
	for _, ring := range rings {
		b = b.Union(sdo.BoxOf(ring))
	}
	area := image.Rect(int(b.MinX*r.zoom), int(b.MinY*r.zoom), int(b.MaxX*r.zoom)+1,
		int(b.MaxY*r.zoom)+1).Intersect(r.pixels.Rect)
	if area.Empty() {
		return
	}
	r.filler.Reset(area.Dx(), area.Dy())
	for _, ring := range rings {
		for i, v := range ring {
			if x, y := float32(v.X*r.zoom-float64(area.Min.X)), float32(v.Y*r.zoom-float64(area.Min.Y)); i == 0 {
				r.filler.MoveTo(x, y)
			} else {
				r.filler.LineTo(x, y)
			}
		}
		r.filler.ClosePath()
	}
	r.mask = image.Alpha{Pix: append(r.mask.Pix[:0], make([]uint8, area.Dx()*area.Dy())...), Stride: area.Dx(),
		Rect: r.filler.Bounds()}
	r.filler.Draw(&r.mask, r.mask.Rect, image.Opaque, image.Point{})
	share := uint32(opacity * 256)
	for y := range area.Dy() {
		for x, cover := range r.mask.Pix[y*r.mask.Stride:][:r.mask.Stride] {
			if cover > 0 {
				r.blend(area.Min.X+x, area.Min.Y+y, c, uint32(cover)*share>>8)
			}
		}
	}
}

func (r *raster) stroke(paths [][]sdo.Point, c colour, width float64) {
	for _, path := range paths {
		for i := 1; i < len(path); i++ {
			r.segment(path[i-1], path[i], c, width/2)
		}
	}
}

func (r *raster) dot(at sdo.Point, c colour, radius float64) { r.segment(at, at, c, radius) }

// segment paints the pixels within a radius of a segment. Its cost follows the
// segment's length, where filling an outline would cost the area of its box.
func (r *raster) segment(from, to sdo.Point, c colour, radius float64) {
	x0, y0 := from.X*r.zoom-0.5, from.Y*r.zoom-0.5 // from the middle of the first pixel
	dx, dy := (to.X-from.X)*r.zoom, (to.Y-from.Y)*r.zoom
	reach, perSquare := radius*r.zoom+0.5, 1/max(dx*dx+dy*dy, 1e-12)
	for y := max(int(math.Ceil(min(y0, y0+dy)-reach)), 0); y <= min(int(max(y0, y0+dy)+reach), r.pixels.Rect.Max.Y-1); y++ {
		py, first, last := float64(y)-y0, 0.0, 1.0
		if math.Abs(dy) > 1 { // the stretch that comes near this row
			first, last = min(max((py-reach)/dy, 0), 1), min(max((py+reach)/dy, 0), 1)
		}
		for x := max(int(math.Ceil(x0+min(first*dx, last*dx)-reach)), 0); x <= min(int(x0+max(first*dx, last*dx)+reach),
			r.pixels.Rect.Max.X-1); x++ {
			px := float64(x) - x0
			along := min(max((px*dx+py*dy)*perSquare, 0), 1)
			ex, ey := px-along*dx, py-along*dy
			if cover := reach - math.Sqrt(ex*ex+ey*ey); cover > 0 {
				r.blend(x, y, c, uint32(min(cover, 1)*255))
			}
		}
	}
}

func (r *raster) text(at sdo.Point, text string, size float64, c colour) {
	d := font.Drawer{Dst: r.pixels, Src: image.NewUniform(c.rgba()), Face: faceOf(size * r.zoom),
		Dot: fixed.P(int(at.X*r.zoom), int(at.Y*r.zoom))}
	d.DrawString(text)
}

func (r *raster) finish() error { return png.Encode(r.out, r.pixels) }
