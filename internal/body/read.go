package body

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize bounds saved plans and snapshots. 10,000 domains take under 100 MiB.
const MaxFileSize = 512 << 20

// ReadFile reads the text of a JSON object as shells and editors save it, with or without a byte order
// mark. It gives up as soon as the text is seen to be something else, and never holds more than the limit.
func ReadFile(r io.Reader, limit int) ([]byte, error) {
	if r == nil {
		return nil, errors.New("there is nothing to read")
	}
	tooLarge := fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > int64(limit) {
			return nil, tooLarge
		}
	}
	r = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	var pieces [][]byte
	for total := 0; total <= limit; {
		piece := make([]byte, min(max(total, 4<<10), 1<<20))
		n, err := io.ReadFull(r, piece)
		piece, total = piece[:n], total+n
		if len(pieces) == 0 {
			piece = bytes.TrimLeft(piece, " \t\r\n")
		}
		if len(pieces) == 0 && len(piece) > 0 && piece[0] != '{' || bytes.IndexByte(piece, 0) >= 0 {
			return nil, errors.New("it is not a JSON object")
		}
		if len(piece) > 0 {
			pieces = append(pieces, piece)
		}
		switch {
		case err == nil || total > limit:
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return bytes.Join(pieces, nil), nil
		default:
			return nil, err
		}
	}
	return nil, tooLarge
}
