package specfile

import (
	"sync"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/refs"
)

// URLMapFile is a URL map that remembers where its parts were written.
type URLMapFile struct {
	Map *computepb.UrlMap

	positions positions
}

var urlMapShape = sync.OnceValue(func() shape[*computepb.UrlMap] { return resource[*computepb.UrlMap](refs.URLMaps) })

// ReadURLMap reads a URL map as "gcloud compute url-maps export" or "describe"
// writes it. It checks keys and types; package routes checks the meaning.
func ReadURLMap(path string) (*URLMapFile, error) {
	data, err := readUpTo(disk{}, path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return parseURLMap(path, data)
}

// parseURLMap is [ReadURLMap] for a file that is in memory. The name appears in errors.
func parseURLMap(name string, data []byte) (*URLMapFile, error) {
	d := newDecoder()
	d.blankIsNull = true
	urlMap := decodeFiles(d, urlMapShape(), document{name, data})
	if len(d.problems) > 0 {
		return nil, d.positions.locate(d.problems)
	}
	return &URLMapFile{Map: urlMap, positions: d.positions}, nil
}

// Line returns the line of a path such as pathMatchers[0].routeRules[1].priority,
// or of its nearest ancestor in the file. It is 0 for the empty path.
func (f *URLMapFile) Line(path string) int {
	if f == nil {
		return 0
	}
	return f.positions.line(path)
}
