// Package specfile reads and writes spec files, and reads URL maps as gcloud exports them.
//
// A file is YAML or JSON, in UTF-8 or, with a byte order mark, UTF-16. Whatever is
// wrong with one comes back together as a [*lbplan.SpecError], each problem with
// its line and path. No message repeats a value that could be a secret.
//
// A file may hold 16 MiB and 1,000,000 values, nested 100 deep. The same limits
// hold once its aliases are expanded. A certificate or key file may hold 1 MiB.
package specfile

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/safelb/safelb/lbplan"
)

// File is a spec that remembers where its parts were written.
type File struct {
	Spec *lbplan.Spec

	positions positions
}

// Read reads and validates a spec file. Its certFile and keyFile are relative to it.
func Read(path string) (*File, error) {
	data, err := readUpTo(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is [Read] for a file that is in memory. The name appears in errors, and
// certFile and keyFile are read from disk, relative to its directory.
func Parse(name string, data []byte) (*File, error) {
	d := newDecoder(name)
	d.readPEM = (&pemFiles{dir: filepath.Dir(name)}).read
	return parse(d, data)
}

func parse(d *decoder, data []byte) (*File, error) {
	spec := decodeFile(d, data, specShape())
	spec.Clear = d.cleared
	if invalid, ok := errors.AsType[*lbplan.SpecError](validate(d, &spec)); ok {
		d.problems = append(d.problems, slices.DeleteFunc(invalid.Problems, d.explains)...)
	}
	if len(d.problems) > 0 {
		return nil, d.positions.locate(d.problems)
	}
	return &File{Spec: &spec, positions: d.positions}, nil
}

// validate checks the spec, unless too little of the file was read to judge it.
func validate(d *decoder, spec *lbplan.Spec) error {
	if d.unread[""] {
		return nil
	}
	return spec.Validate()
}

// Locate returns the [*lbplan.SpecError] in err, such as the planner's, as a copy
// whose problems have their file and line. A path that the file lacks gets the line
// of its nearest ancestor. Any other error is returned as it is.
func (f *File) Locate(err error) error {
	if invalid, ok := errors.AsType[*lbplan.SpecError](err); ok {
		return f.positions.locate(invalid.Problems)
	}
	return err
}
