package specfile

import (
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The keys of a source, which is a mapping that stands in place of a secret.
const (
	fromEnv  = "fromEnv"
	fromFile = "fromFile"
)

const (
	wantSource = "{fromEnv: NAME} or {fromFile: PATH}"
	pemStart   = "-----BEGIN"
)

func isSource(n *yaml.Node) bool { return textAt(n, fromEnv) != "" || textAt(n, fromFile) != "" }

// secret is a write-only field of one line, given as it is or by its source. It is never written.
var secret = shape[string]{
	decode: func(d *decoder, v value) string {
		if v.node.Kind != yaml.MappingNode {
			return text.decode(d, v)
		}
		return d.fetch(v, func(content string) error {
			if strings.ContainsFunc(content, unicode.IsControl) {
				return errors.New("must hold only the secret, on one line")
			}
			return nil
		})
	},
	encode: text.encode,
	schema: func(defs definitions) schema { return anyOf(text.schema(defs), sourceSchema(defs)) },
}

// pem reads a certificate chain or a private key, given by a path or by its source.
func (d *decoder) pem(v value) string {
	if v.node.Kind == yaml.MappingNode {
		return d.fetch(v, func(content string) error {
			if !strings.Contains(content, pemStart) {
				return errors.New("must hold the PEM text itself, not a path or base64")
			}
			return nil
		}) + "\n"
	}
	if !d.expect(v, yaml.ScalarNode, "the path of a PEM file") || d.gaveUp() {
		return ""
	}
	// Its bytes stay as they are, since saved plans hold their digest.
	content, err := d.readNamed(v)
	if err != nil {
		d.fail(v, "%v", err)
	}
	return content
}

func pemSchema(defs definitions) schema { return anyOf(schema{"type": "string"}, sourceSchema(defs)) }

func sourceSchema(defs definitions) schema {
	return defs.define("SecretSource", schema{
		"type": "object", "additionalProperties": false, "minProperties": 1, "maxProperties": 1,
		"properties": schema{
			fromEnv:  schema{"type": "string", "description": "The environment variable that holds the value."},
			fromFile: schema{"type": "string", "description": "The file that holds the value. The path is relative to the spec file."},
		},
	})
}

// fetch returns what a source holds, less what editors and shells add: a byte order mark,
// carriage returns, and white space around it. No message repeats the source's keys or its content.
func (d *decoder) fetch(source value, check func(content string) error) string {
	entries := d.entries(source)
	if len(entries) != 1 || entries[0].key != fromEnv && entries[0].key != fromFile {
		d.fail(source, "a mapping here must be either %s", wantSource)
		return ""
	}
	e := entries[0]
	if !d.expect(e.value, yaml.ScalarNode, wantText) || d.gaveUp() {
		d.unread[source.path] = true
		return ""
	}
	read, holder := d.readNamed, "the file"
	if e.key == fromEnv {
		read, holder = d.readVariable, describeVariable(e.node.Value)
	}
	content, err := read(e.value)
	content = strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(content, "\ufeff"), "\r\n", "\n"))
	switch source.line = e.line; {
	case err != nil:
		d.fail(source, "%v", err)
	case content == "":
		d.fail(source, "%s is empty", holder)
	case !utf8.ValidString(content) || strings.ContainsRune(content, 0):
		d.fail(source, "%s does not hold UTF-8 text", holder)
	default:
		if err := check(content); err != nil {
			d.fail(source, "%s %v", holder, err)
		}
	}
	return content
}

func (d *decoder) readNamed(path value) (string, error) {
	namedIn, _ := d.positions.place(path.node.Line)
	return d.readFile(namedIn, path.node.Value)
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	usualName    = regexp.MustCompile(`^[A-Z_][A-Z0-9_]{0,63}$`)
)

func (d *decoder) readVariable(name value) (string, error) {
	switch {
	case !variableName.MatchString(name.node.Value):
		return "", errors.New("fromEnv takes the bare name of a variable, such as IAP_SECRET, with no $ or braces")
	case d.lookupEnv == nil:
		return "", errors.New("a spec cannot read the environment here")
	}
	content, isSet := d.lookupEnv(name.node.Value)
	if !isSet {
		return "", errors.New(describeVariable(name.node.Value) + " is not set")
	}
	return content, nil
}

// describeVariable repeats only a name in capitals. Any other may be the secret, put there by a template.
func describeVariable(name string) string {
	if usualName.MatchString(name) {
		return "the environment variable " + name
	}
	return "the environment variable"
}
