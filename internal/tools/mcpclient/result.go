package mcpclient

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// render turns a result into text. What is not text is described, so the model knows that it came.
func render(result *sdk.CallToolResult) string {
	var parts []string
	hasJSON := false
	for _, content := range result.Content {
		text := renderContent(content)
		hasJSON = hasJSON || json.Valid([]byte(text))
		parts = append(parts, text)
	}
	// Servers are meant to repeat structured content as text, but some give only a summary.
	if result.StructuredContent != nil && !hasJSON && !onlyWraps(result.StructuredContent, parts) {
		data, _ := json.Marshal(result.StructuredContent)
		parts = append(parts, string(data))
	}
	return cmp.Or(strings.Join(parts, "\n"), "(no output)")
}

// onlyWraps reports whether structured is an object whose one member holds the content again.
func onlyWraps(structured any, parts []string) bool {
	members := as[object](structured)
	for _, value := range members {
		text, isText := value.(string)
		blocks := as[[]any](value)
		isContent := len(blocks) > 0 && len(blocks) == len(parts) && as[object](blocks[0])["type"] != nil
		return len(members) == 1 && (isContent || (isText && text == strings.Join(parts, "\n")))
	}
	return false
}

func renderContent(content sdk.Content) string {
	switch c := content.(type) {
	case *sdk.TextContent:
		return c.Text
	case *sdk.ImageContent:
		return notShown("an image", c.MIMEType, c.Data)
	case *sdk.AudioContent:
		return notShown("audio", c.MIMEType, c.Data)
	case *sdk.ResourceLink:
		return strings.TrimSpace(fmt.Sprintf("[link to %s: %s] %s", c.URI, c.Name, c.Description))
	case *sdk.EmbeddedResource:
		if c.Resource != nil {
			return renderResource(c.Resource)
		}
	}
	return "[content that cannot be shown as text]"
}

func renderResource(r *sdk.ResourceContents) string {
	if len(r.Blob) > 0 && (!strings.HasPrefix(r.MIMEType, "text/") || !utf8.Valid(r.Blob)) {
		return notShown("the resource "+r.URI, r.MIMEType, r.Blob)
	}
	return fmt.Sprintf("[the resource %s]\n%s%s", r.URI, r.Text, r.Blob)
}

func notShown(what, mimeType string, data []byte) string {
	return fmt.Sprintf("[%s (%s, %d bytes), which cannot be shown as text]", what, cmp.Or(mimeType, "unknown type"), len(data))
}
