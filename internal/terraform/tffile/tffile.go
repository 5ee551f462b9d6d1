// Package tffile reads what Terraform and OpenTofu write about a plan or a state. It knows no provider.
//
// The JSON of "terraform show -json" goes in. Out comes a [File]: each resource instance, with
// its values before and after, and what is done to it. For a value that is unknown until
// apply, [Instance.Sources] follows the configuration to where it will come from.
package tffile

import (
	"slices"
	"strconv"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/safelb/safelb/internal/body"
)

// File is a plan, or a state as a plan that changes nothing.
type File struct {
	Instances []*Instance
	Made      time.Time // zero if the file does not say
	// IsPartial says that Terraform has put off some changes until a later plan.
	IsPartial bool

	variables map[string]*tfjson.PlanVariable
	providers map[string]*tfjson.ProviderConfig
	relevant  map[string]bool // the resources and instances that some changing one refers to
	modules   map[string]*module
}

// Action is what an apply does to an instance.
type Action int

// The actions.
const (
	Keep Action = iota
	Create
	Update
	Delete
	DeleteThenCreate
	CreateThenDelete
)

// Creates reports whether the action makes a new object.
func (a Action) Creates() bool { return a == Create || a == DeleteThenCreate || a == CreateThenDelete }

// Deletes reports whether the action deletes the old object.
func (a Action) Deletes() bool { return a == Delete || a == DeleteThenCreate || a == CreateThenDelete }

// Instance is one instance of a resource or of a data source.
type Instance struct {
	Address string // such as module.lb["eu"].google_compute_url_map.main[0]
	Block   string // the same without any key: module.lb.google_compute_url_map.main
	Module  string // module.lb["eu"]
	Type    string
	Name    string
	Key     string // from count or for_each
	IsData  bool
	// IsDeposed marks the old object of a replacement that an earlier apply left unfinished.
	IsDeposed bool

	Action        Action
	Before, After body.Object
	// Unknown has the shape of After, with true for each value that only the apply will show.
	Unknown body.Object
	// SensitiveBefore and SensitiveAfter have true for each value that must not be shown.
	SensitiveBefore, SensitiveAfter any
	// DependsOn holds blocks, direct or not. Planning merges those of the configuration into those
	// of the last apply. It is empty for an instance that does not exist yet.
	DependsOn []string

	module *module
	config *tfjson.ConfigResource
}

// DependsOnBlockOf reports whether Terraform orders the instance, as it exists, after another.
func (i *Instance) DependsOnBlockOf(other *Instance) bool {
	return slices.Contains(i.DependsOn, other.Block) && (i.Module == other.Module || i.ModuleBlock() != other.ModuleBlock())
}

// ModuleBlock returns the address of the instance's module without any key.
func (i *Instance) ModuleBlock() string { return i.module.block }

// IsRelevant reports whether any instance that changes may refer to this one. Terraform works
// that out from the whole configuration, of which the file lacks the locals and dynamic blocks.
func (i *Instance) IsRelevant() bool {
	relevant := i.module.file.relevant
	return len(relevant) == 0 || relevant[i.Address] || relevant[body.Join(i.Module, i.localName())]
}

// localName returns what the expressions of its module call its resource.
func (i *Instance) localName() string {
	if i.IsData {
		return "data." + i.Type + "." + i.Name
	}
	return i.Type + "." + i.Name
}

// ProviderSetting returns an argument of the instance's provider block, or "" if that is not plain text.
func (i *Instance) ProviderSetting(name string) string {
	if i.config == nil {
		return ""
	}
	file := i.module.file
	provider := file.providers[i.config.ProviderConfigKey]
	if provider == nil {
		return ""
	}
	var s search
	if s.follow(scope{module: file.module(provider.ModuleAddress)}, provider.Expressions[name], nil); len(s.Values) != 1 {
		return ""
	}
	return s.Values[0]
}

func actionOf(actions tfjson.Actions) Action {
	switch {
	case actions.CreateBeforeDestroy():
		return CreateThenDelete
	case actions.DestroyBeforeCreate():
		return DeleteThenCreate
	case slices.Contains(actions, tfjson.ActionCreate): // perhaps with "forget", which leaves the old object as it is
		return Create
	case actions.Update():
		return Update
	case actions.Delete():
		return Delete
	}
	return Keep
}

func keyOf(index any) string {
	if n, isNumber := index.(float64); isNumber {
		return strconv.Itoa(int(n))
	}
	key, _ := index.(string)
	return key
}

// RemovedBlock returns the HCL that has Terraform forget all the instances of a block, and delete none.
func RemovedBlock(block string) string {
	return "removed {\n  from = " + block + "\n  lifecycle {\n    destroy = false\n  }\n}"
}
