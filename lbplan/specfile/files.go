package specfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// fileSystem is where spec files, and the files that they name, come from.
type fileSystem interface {
	fs.FS
	// resolve returns what to open for a path that a spec file names.
	resolve(namedIn, name string) (string, error)
}

// disk takes any path of the operating system.
type disk struct{}

func (disk) Open(name string) (fs.File, error)     { return os.Open(name) }
func (disk) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

func (disk) resolve(namedIn, name string) (string, error) {
	if filepath.IsAbs(name) {
		return name, nil
	}
	return filepath.Join(filepath.Dir(namedIn), name), nil
}

// confined takes only paths inside a caller's file system, which may be nil.
type confined struct{ files fs.FS }

var errNoFiles = errors.New("a spec cannot read files here")

func (c confined) Open(name string) (fs.File, error) {
	if c.files == nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return c.files.Open(name)
}

func (c confined) Stat(name string) (fs.FileInfo, error) { return fs.Stat(c.files, name) }

func (c confined) resolve(namedIn, name string) (string, error) {
	joined := path.Join(path.Dir(namedIn), name)
	switch {
	case c.files == nil:
		return "", errNoFiles
	case path.IsAbs(name) || !fs.ValidPath(joined):
		return "", errors.New("must be a relative path that stays among the files that a spec may read")
	}
	return joined, nil
}

// readUpTo reads one byte more than the limit at most, so that the caller can refuse the file.
func readUpTo(files fs.FS, name string, limit int) ([]byte, error) {
	f, err := files.Open(name)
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

// namedFiles reads the certificate, key and secret files of one spec.
type namedFiles struct {
	files fileSystem
	paths []string // of those that it has read
	total int
}

// read keeps the path out of its errors, because people paste the secret in its place.
func (n *namedFiles) read(namedIn, name string) (string, error) {
	switch {
	case name == "" || strings.Contains(name, pemStart):
		return "", errors.New("must be the path of a file, not its content")
	case strings.Contains(name, "${"):
		return "", errors.New("${...} is not expanded; give a path, or write {fromEnv: NAME} for a variable that holds the content")
	case n.total > maxNamedTotal:
		return "", fmt.Errorf("the certificate, key and secret files together are over the limit of %d MiB", maxNamedTotal>>20)
	}
	target, err := n.files.resolve(namedIn, name)
	if err != nil {
		return "", err
	}
	data, err := readRegular(n.files, target)
	n.paths, n.total = append(n.paths, target), n.total+len(data)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		where := ""
		if !filepath.IsAbs(name) {
			where = fmt.Sprintf(" (relative to %q)", filepath.Dir(namedIn))
		}
		return "", fmt.Errorf("cannot read this file%s: %w", where, pathErr.Err)
	}
	return string(data), err
}

func readRegular(files fs.FS, name string) ([]byte, error) {
	switch info, err := fs.Stat(files, name); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a pipe could block for ever
		return nil, errors.New("must be a regular file")
	}
	switch data, err := readUpTo(files, name, maxNamedSize); {
	case err != nil:
		return nil, err
	case len(data) > maxNamedSize:
		return data, fmt.Errorf("the file is over the limit of %d MiB", maxNamedSize>>20)
	default:
		return toUTF8(data)
	}
}
