package stream

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"cartouche/lcr"
)

// A call to a service is a POST to CallPath. Its body is a frame with the Request,
// any packets, and an Ending; the answer is any packets and an Ending. A frame is
// its kind in a byte, its length in four, and that many bytes.
const (
	CallPath  = "/replication/call"
	MediaType = "application/vnd.cartouche.replication"
	// LimitHeader, in an answer, is the most bytes that a frame to the service may have.
	LimitHeader = "Cartouche-Max-Frame"
)

// Frame is one piece of a call, with its kind and its length.
type Frame []byte

// The kinds of frame.
const (
	requestFrame = 'R'
	packetFrame  = 'P'
	endingFrame  = 'E'
)

const (
	frameHead = 5
	maxFrame  = 1<<31 - 1
)

// Ending is the last frame in either direction. Without one, a call was cut short.
type Ending struct {
	Reply Reply `json:"reply,omitzero"`
	// Error says why the packets stop early, or why the call failed.
	Error string `json:"error,omitempty"`
}

// ErrTooLarge means that a frame is over a limit.
var ErrTooLarge = errors.New("too large to send")

var errCutShort = errors.New("the connection was cut in the middle of a call")

func withLength(f Frame) Frame {
	binary.BigEndian.PutUint32(f[1:], uint32(len(f)-frameHead))
	return f
}

func jsonFrame(kind byte, value any) Frame {
	text, _ := json.Marshal(value) // requests and endings have nothing that cannot be marshalled
	return withLength(append(Frame{kind, 0, 0, 0, 0}, text...))
}

// Frame returns the ending as one.
func (e Ending) Frame() Frame { return jsonFrame(endingFrame, e) }

// Frames passes a packet to write in frames of at most limit bytes, or with a limit
// of 0 in as few as can be. The pieces mean the same as the whole.
func (p Packet) Frames(limit int64, write func(Frame) error) error {
	if limit <= 0 || limit > maxFrame {
		limit = maxFrame
	}
	f, err := p.AppendBinary(Frame{packetFrame, 0, 0, 0, 0})
	switch {
	case err != nil:
		return err
	case int64(len(f)) <= limit:
		return write(withLength(f))
	case len(p.Records) == 0:
		return fmt.Errorf("a position of %d bytes is %w: start the service with a larger --max-body", len(f), ErrTooLarge)
	case len(p.Records) == 1:
		return fmt.Errorf("feature %d of %s takes %d bytes, which is %w: start the service with a larger --max-body",
			p.Records[0].GID, p.Records[0].Layer, len(f), ErrTooLarge)
	}
	half := len(p.Records) / 2
	if err := (Packet{Header: Header{From: p.From, Knew: p.Knew}, Records: p.Records[:half]}).Frames(limit,
		write); err != nil {
		return err
	}
	p.Records = p.Records[half:]
	return p.Frames(limit, write)
}

// ReadFrame reads a frame of at most limit bytes, and takes memory only as they arrive.
func ReadFrame(r io.Reader, limit int64) (Frame, error) {
	var f bytes.Buffer
	_, err := io.CopyN(&f, r, frameHead)
	if err == nil {
		size := int64(binary.BigEndian.Uint32(f.Bytes()[1:]))
		if !bytes.ContainsAny(f.Bytes()[:1], string([]byte{requestFrame, packetFrame, endingFrame})) {
			return nil, errors.New("this is not Cartouche's replication, or it is a newer one's")
		} else if size > limit-frameHead {
			return nil, fmt.Errorf("a frame of %d bytes is %w: the limit is %d", size+frameHead, ErrTooLarge, limit)
		}
		f.Grow(int(min(size, 4<<20)) + bytes.MinRead)
		_, err = io.CopyN(&f, r, size)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutShort
	}
	return f.Bytes(), err
}

func (f Frame) decode(kind byte, into any) error {
	if f[0] != kind || json.Unmarshal(f[frameHead:], into) != nil {
		return lcr.ErrDamaged
	}
	return nil
}

// Request reads the first frame of a call.
func (f Frame) Request() (r Request, err error) {
	err = f.decode(requestFrame, &r)
	return r, err
}

// IsPacket reports whether the frame is one.
func (f Frame) IsPacket() bool { return f[0] == packetFrame }

// Ending reads the last frame.
func (f Frame) Ending() (e Ending, err error) {
	err = f.decode(endingFrame, &e)
	return e, err
}

// Packet reads a packet, whose values a node will validate as it does a user's.
func (f Frame) Packet() (p Packet, err error) {
	err = p.UnmarshalBinary(f[frameHead:])
	p.foreign = true
	return p, err
}

// IsComplete reports whether a packet ends a transaction or a copy.
func (f Frame) IsComplete() bool {
	var e Header
	size, n := binary.Uvarint(f[frameHead:])
	rest := f[frameHead+max(n, 0):]
	// Packet will report damage
	return size > uint64(len(rest)) || json.Unmarshal(rest[:size], &e) != nil || e.Through != nil || e.End
}
