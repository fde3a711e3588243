package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/rota-agents/rota/runners"
)

// Define makes a tool whose schema is derived from the struct Args. A field is optional if its json
// tag has omitempty, and its jsonschema tag describes it. It panics if Args has no schema.
func Define[Args any](name, description string, effect Effect, prepare func(context.Context, Caller, Args) (Action, error)) Tool {
	schema := schemaOf[Args]()
	return Tool{
		Spec:   runners.ToolSpec{Name: name, Description: description, Schema: schema.text, ReadOnly: effect == Reads, Edits: effect == Edits},
		Effect: effect,
		Prepare: func(ctx context.Context, caller Caller, arguments string) (Action, error) {
			resolved, err := schema.resolve()
			if err != nil {
				return Action{}, err
			}
			var args Args
			if err := decode(resolved, Coerce(schema.text, arguments), &args); err != nil {
				return Action{}, fmt.Errorf("invalid arguments for %s: %w\nCall it again with JSON that fits this schema: %s", name, err, schema.text)
			}
			return prepare(ctx, caller, args)
		},
	}
}

type derived struct {
	text    json.RawMessage
	resolve func() (*jsonschema.Resolved, error)
}

// schemas has a derived by type, since the team tools are defined anew for each turn.
var schemas sync.Map

func schemaOf[Args any]() derived {
	if known, ok := schemas.Load(reflect.TypeFor[Args]()); ok {
		return known.(derived)
	}
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		panic(err)
	}
	if schema.Properties == nil {
		// Some providers refuse an object schema without properties.
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	for _, property := range schema.Properties {
		// A slice may be nil in Go, but some providers refuse a list of types.
		if len(property.Types) == 2 && property.Types[0] == "null" {
			property.Type = property.Types[1]
			property.Types = nil
		}
	}
	// Most tools are never called, and resolving them all would slow every start.
	resolve := sync.OnceValues(func() (*jsonschema.Resolved, error) { return schema.Resolve(nil) })
	text, err := json.Marshal(schema)
	if err != nil {
		panic(err)
	}
	schemas.Store(reflect.TypeFor[Args](), derived{text: text, resolve: resolve})
	return derived{text: text, resolve: resolve}
}

func decode(schema *jsonschema.Resolved, arguments string, args any) error {
	if strings.TrimSpace(arguments) == "" {
		arguments = "{}"
	}
	var fields map[string]any
	if err := json.Unmarshal([]byte(arguments), &fields); err != nil {
		return fmt.Errorf("they are not a JSON object (%w)", err)
	}
	// Models write null for an argument that they mean to leave out.
	for name, value := range fields {
		if value == nil {
			delete(fields, name)
		}
	}
	if err := schema.Validate(fields); err != nil {
		return err
	}
	// Going through the decoded form also turns 10.0 into an integer.
	normal, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return json.Unmarshal(normal, args)
}
