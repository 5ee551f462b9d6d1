package issuance

import (
	"encoding/asn1"
	"slices"
	"testing"
	"time"
)

// FuzzTimestamps reads any list of SCTs. One that is cut short must give no time, since it could be too early.
func FuzzTimestamps(f *testing.F) {
	sct := slices.Concat([]byte{0, 41, 0}, make([]byte, 32), []byte{0, 0, 1, 162, 0, 0, 0, 0})
	f.Add(slices.Concat([]byte{0, 43}, sct))
	f.Add(slices.Concat([]byte{0, 86}, sct, sct))
	timeOf := func(t *testing.T, list []byte) time.Time {
		extension, err := asn1.Marshal(list)
		if err != nil {
			t.Fatal(err)
		}
		return lastTimestamp(extension)
	}
	f.Fuzz(func(t *testing.T, list []byte) {
		lastTimestamp(list)
		if timeOf(t, list).IsZero() {
			return
		}
		length := 2 + int(list[0])<<8 + int(list[1])
		if got := timeOf(t, list[:length-1]); !got.IsZero() {
			t.Errorf("without its last byte, it gives %v", got)
		}
	})
}
