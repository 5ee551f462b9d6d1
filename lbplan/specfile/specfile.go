// Package specfile reads and writes spec files, and reads URL maps as gcloud exports them.
//
// A file is YAML or JSON, in UTF-8 or, with a byte order mark, UTF-16. Whatever is
// wrong with one comes back together as a [*lbplan.SpecError], each problem with
// its line and path. No message repeats a value that could be a secret.
//
// A file may hold 16 MiB and 1,000,000 values, nested 100 deep. The same limits
// hold once its aliases are expanded. A certificate, key or secret file may hold 1 MiB.
package specfile

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
)

// File is a spec that remembers where its parts were written.
type File struct {
	Spec *lbplan.Spec
	// Sources are the paths of all that it came from: spec files, certificates, keys and secrets.
	Sources []string

	positions positions
}

// Read reads and validates a spec file, with each of the overlays laid over it in turn: mappings
// merge by key, lists of named items merge by name, and any other value is replaced.
//
// A path in a file is relative to that file. Read opens any path, and looks up any environment
// variable, that the spec names. For a spec from someone who may not see those, use a [Reader].
func Read(path string, overlays ...string) (*File, error) {
	return read(disk{}, os.LookupEnv, append([]string{path}, overlays...))
}

// Parse is [Read] for one file that is in memory. The name appears in errors, and
// paths are read from disk, relative to its directory.
func Parse(name string, data []byte) (*File, error) {
	return parse(disk{}, os.LookupEnv, document{name, data})
}

// Reader reads specs that may use only the files and variables that it is given.
// With the zero Reader, a spec that names any is refused.
type Reader struct {
	// FS holds the spec files and the files that they name. The FS of an [os.Root]
	// also keeps symbolic links from leading out of a directory.
	FS fs.FS
	// LookupEnv answers for fromEnv, as [os.LookupEnv] does.
	LookupEnv func(name string) (value string, isSet bool)
}

// Read is like the function [Read], with paths in r.FS.
func (r Reader) Read(path string, overlays ...string) (*File, error) {
	return read(confined{r.FS}, r.LookupEnv, append([]string{path}, overlays...))
}

// Parse is like the function [Parse], with paths in r.FS.
func (r Reader) Parse(name string, data []byte) (*File, error) {
	return parse(confined{r.FS}, r.LookupEnv, document{name, data})
}

func read(files fileSystem, lookupEnv func(string) (string, bool), paths []string) (*File, error) {
	documents := make([]document, len(paths))
	for i, path := range paths {
		data, err := readUpTo(files, path, maxFileSize)
		if err != nil {
			return nil, err
		}
		documents[i] = document{path, data}
	}
	return parse(files, lookupEnv, documents...)
}

func parse(files fileSystem, lookupEnv func(string) (string, bool), documents ...document) (*File, error) {
	d := newDecoder()
	named := &namedFiles{files: files}
	d.readFile, d.lookupEnv = named.read, lookupEnv
	spec := decodeFiles(d, specShape(), documents...)
	spec.Clear = d.cleared
	if invalid, ok := errors.AsType[*lbplan.SpecError](validate(d, &spec)); ok {
		d.problems = append(d.problems, slices.DeleteFunc(invalid.Problems, d.explains)...)
	}
	if len(d.problems) > 0 {
		return nil, d.positions.locate(d.problems)
	}
	sources := lists.Map(documents, func(d document) string { return d.name })
	return &File{Spec: &spec, Sources: append(sources, named.paths...), positions: d.positions}, nil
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
	invalid, ok := errors.AsType[*lbplan.SpecError](err)
	if !ok || invalid == nil || f == nil {
		return err
	}
	located := *invalid // with its causes
	located.Problems = f.positions.locate(invalid.Problems).Problems
	return &located
}
