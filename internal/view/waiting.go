package view

import (
	"maps"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/naming"
)

// LabelsField holds a resource's labels.
const LabelsField = "labels"

// WaitingFor returns the value of the label that safelb puts on a resource that is waiting to go, or "".
func (r Resource) WaitingFor() string {
	value, _ := body.As[body.Object](r, LabelsField)[naming.WaitingLabel].(string)
	return value
}

// DropWaitingLabel removes that label, which is no part of a resource's configuration.
func (r Resource) DropWaitingLabel() {
	if r.WaitingFor() == "" {
		return
	}
	labels := body.As[body.Object](r.LabelsRequest(""), LabelsField)
	if r[LabelsField] = labels; len(labels) == 0 {
		delete(r, LabelsField)
	}
}

// LabelsRequest returns the request that gives that label a value, or with "" removes it, and keeps the others.
func (r Resource) LabelsRequest(waitingFor string) body.Object {
	labels := body.Object{}
	maps.Copy(labels, body.As[body.Object](r, LabelsField))
	if labels[naming.WaitingLabel] = waitingFor; waitingFor == "" {
		delete(labels, naming.WaitingLabel)
	}
	return body.Object{LabelsField: labels}
}

// HasRoomForWaitingLabel reports whether the resource can have that label within Google's limit.
func (r Resource) HasRoomForWaitingLabel() bool {
	const maxLabels = 64
	return r.WaitingFor() != "" || len(body.As[body.Object](r, LabelsField)) < maxLabels
}
