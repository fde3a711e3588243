package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rota-agents/rota/internal/base/redact"
)

func show(value any) string {
	var items []string
	switch v := value.(type) {
	case *float64:
		if v == nil {
			return ""
		}
		return strconv.FormatFloat(*v, 'f', -1, 64)
	case []string:
		for i, item := range v {
			if i > 0 && secretFlag.MatchString(v[i-1]) {
				item = masked
			}
			items = append(items, yamlText(mask(item)))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]string:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			items = append(items, yamlText(name)+": "+masked)
		}
		return "{" + strings.Join(items, ", ") + "}"
	case string:
		return mask(v)
	}
	if text := fmt.Sprint(value); text != "0" && text != "0s" {
		return text
	}
	return ""
}

var (
	anyURL         = regexp.MustCompile(`://\S+`)
	urlCredentials = regexp.MustCompile(`://[^/?#]*@`)
	urlParameter   = regexp.MustCompile(`([?&#][^=&#]*=)[^&#]+`)
	// A NATS address needs no scheme.
	busCredentials = regexp.MustCompile(`(^|, *)[^/,]*@`)
	secretFlag     = regexp.MustCompile(`(?i)^--?[a-z-]*(key|token|secret|password)$`)
)

func mask(text string) string {
	return anyURL.ReplaceAllStringFunc(redact.New().String(text), func(url string) string {
		return urlParameter.ReplaceAllString(urlCredentials.ReplaceAllString(url, "://"+masked+"@"), "${1}"+masked)
	})
}
