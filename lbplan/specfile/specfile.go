// Package specfile reads and writes spec files, and reads URL map files.
package specfile

import (
	"errors"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/lbplan"
)

var errPending = errors.New("specfile is not written yet")

// File is a spec that remembers where its parts were written.
type File struct{ Spec *lbplan.Spec }

// Read reads a spec file.
func Read(path string) (*File, error) { return nil, errPending }

// Parse reads a spec from memory.
func Parse(name string, data []byte) (*File, error) { return nil, errPending }

// Locate gives the problems of a *lbplan.SpecError their file and lines.
func (f *File) Locate(err error) error { return err }

// Marshal writes a spec as YAML.
func Marshal(spec *lbplan.Spec) ([]byte, error) { return nil, errPending }

// URLMapFile is a URL map that remembers where its parts were written.
type URLMapFile struct{ Map *computepb.UrlMap }

// ReadURLMap reads a URL map as gcloud exports it.
func ReadURLMap(path string) (*URLMapFile, error) { return nil, errPending }

// Line returns the line of a path.
func (f *URLMapFile) Line(path string) int { return 0 }

// Schema returns the JSON Schema of spec files.
func Schema() []byte { return nil }
