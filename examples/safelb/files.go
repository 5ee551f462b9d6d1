package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

func readFile[T any](path string, read func(io.Reader) (T, error)) (value T, err error) {
	f, err := os.Open(path)
	if err != nil {
		return value, err
	}
	defer f.Close()
	value, err = read(f)
	if err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

// checkOutput refuses to save over one of the inputs, by whatever path or link either is reached.
func checkOutput(output string, inputs ...string) error {
	target, err := os.Stat(output)
	if err != nil || !target.Mode().IsRegular() {
		return nil //nolint:nilerr // there is no file to lose, and saving reports any other trouble
	}
	for _, input := range inputs {
		if source, err := os.Stat(input); err == nil && os.SameFile(source, target) {
			return fmt.Errorf("--out %s would overwrite the input %s", output, input)
		}
	}
	return nil
}

// saveJSON leaves either the old file or the whole new one, readable by its owner only.
func saveJSON(path string, value any) error {
	data, err := marshalJSON(value, "  ")
	if err != nil {
		return err
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o600) // a rename would replace the pipe, device or link
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".safelb-*")
	if err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return os.Rename(draft.Name(), path)
}
