package specfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readUpTo reads one byte more than the limit at most, so that the caller can refuse the file.
func readUpTo(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, int64(limit)+1))
}

// toUTF8 follows a byte order mark, and drops it.
func toUTF8(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// pemFiles reads the certificate and key files of one spec.
type pemFiles struct {
	dir   string
	total int
}

// read keeps the path out of its errors, because people paste the key in its place.
func (p *pemFiles) read(path string) (string, error) {
	switch {
	case path == "" || strings.Contains(path, "-----BEGIN"):
		return "", errors.New("must be the path of a PEM file, not its content")
	case p.total > maxPEMTotal:
		return "", fmt.Errorf("the certificate and key files together are over the limit of %d MiB", maxPEMTotal>>20)
	}
	where := ""
	if !filepath.IsAbs(path) {
		path, where = filepath.Join(p.dir, path), fmt.Sprintf(" (relative to %q)", p.dir)
	}
	data, err := readPEMFile(path)
	p.total += len(data)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("cannot read this file%s: %w", where, pathErr.Err)
	}
	return string(data), err
}

func readPEMFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a pipe could block for ever
		return nil, errors.New("must be a regular file")
	case info.Size() > maxPEMSize:
		return nil, fmt.Errorf("the file is over the limit of %d MiB", maxPEMSize>>20)
	}
	data, err := readUpTo(path, maxPEMSize)
	if err != nil {
		return nil, err
	}
	return toUTF8(data)
}
