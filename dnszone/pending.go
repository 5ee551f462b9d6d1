package dnszone

import "net/netip"

// Signatures only, so that importers compile; the bodies follow.

type SettingsChange struct {
	Body           map[string]any
	Signs, Unsigns bool
}
type Index struct{}
type Answer struct {
	Addresses []netip.Addr
	Outside   string
	Wildcard  bool
	TTL       int64
}

func (z Zone) Validate() Problems { return nil }
func Settings(project string, z Zone, live map[string]any, clear []string, recordSets int) (SettingsChange, error) {
	return SettingsChange{}, nil
}
func Signed(live map[string]any) bool                                        { return false }
func DS(key map[string]any) (string, bool)                                   { return "", false }
func NewIndex(dnsName string, sets []RecordSet) *Index                       { return &Index{} }
func (x *Index) At(name string) []RecordSet                                  { return nil }
func (x *Index) Resolve(name string) Answer                                  { return Answer{} }
func (x *Index) Delegated(name string) bool                                  { return false }
func (x *Index) AllowsCA(name string, issuers ...string) bool                { return true }
func Plan(z Zone, live []RecordSet, owned bool, site Site) ([]Change, error) { return nil, nil }
