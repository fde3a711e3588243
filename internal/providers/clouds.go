package providers

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/rota-agents/rota/internal/base/urls"
	"github.com/rota-agents/rota/internal/providers/identity"
)

const (
	bedrockName = "bedrock"
	vertexName  = "vertex"
	foundryName = "foundry"
	azureName   = "azure"
)

// A cloud resells a maker's models, at an address that depends on the user's account.
type cloud struct {
	// maker is the provider whose models and protocol the cloud has.
	maker string
	// address returns the base URL that the cloud's usual variables give, or "". needs names them.
	address func(getenv func(string) string) string
	needs   string
	// hosts is a pattern for the cloud's own hosts, which alone are shown the user's login. Its first group is the region, if that matters.
	hosts string
	// login returns what authorises requests when there is no key.
	login func(region string, getenv func(string) string) identity.Authorizer
	// modelPrefix is what the cloud puts before the name of a Claude model.
	modelPrefix string
}

var (
	bedrock = &cloud{
		maker: anthropicName, modelPrefix: "anthropic.", needs: "AWS_REGION",
		address: func(getenv func(string) string) string {
			return addressWith("https://bedrock-mantle.%s.api.aws/anthropic", cmp.Or(getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION")))
		},
		hosts: `^(?:.*\.)?bedrock-mantle\.([a-z0-9-]+)\.(?:api\.aws|vpce\.amazonaws\.com)$`,
		login: identity.AWS,
	}
	vertex = &cloud{
		maker: anthropicName, needs: "ANTHROPIC_VERTEX_PROJECT_ID",
		address: vertexAddress,
		hosts:   `^(?:[a-z0-9-]+-)?aiplatform\.(?:[a-z]+\.rep\.)?googleapis\.com$`,
		login:   func(_ string, getenv func(string) string) identity.Authorizer { return identity.Google(getenv) },
	}
	foundry = &cloud{
		maker: anthropicName, needs: "ANTHROPIC_FOUNDRY_RESOURCE",
		address: func(getenv func(string) string) string {
			return addressWith("https://%s.services.ai.azure.com/anthropic", getenv("ANTHROPIC_FOUNDRY_RESOURCE"))
		},
		hosts: azureHosts,
		login: func(_ string, getenv func(string) string) identity.Authorizer {
			return identity.Azure("https://ai.azure.com", getenv)
		},
	}
	azure = &cloud{
		maker: openAIName, needs: "AZURE_OPENAI_ENDPOINT",
		address: azureAddress,
		hosts:   azureHosts,
		login: func(_ string, getenv func(string) string) identity.Authorizer {
			return identity.Azure("https://cognitiveservices.azure.com", getenv)
		},
	}
)

const azureHosts = `\.(?:openai|cognitiveservices|services\.ai)\.azure\.com$`

// isLabel matches what cannot turn an address into that of another host.
var isLabel = matcher(`^[a-z0-9-]+$`)

func addressWith(format, label string) string {
	if !isLabel(label) {
		return ""
	}
	return fmt.Sprintf(format, label)
}

func vertexAddress(getenv func(string) string) string {
	project := getenv("ANTHROPIC_VERTEX_PROJECT_ID")
	region := cmp.Or(getenv("CLOUD_ML_REGION"), "global")
	host := region + "-aiplatform"
	switch {
	case project == "" || !isLabel(region):
		return ""
	case region == "global":
		host = "aiplatform"
	case region == "us", region == "eu":
		host = "aiplatform." + region + ".rep"
	}
	return fmt.Sprintf("https://%s.googleapis.com/v1/projects/%s/locations/%s", host, project, region)
}

// azureAddress leads to the API that needs no version, and takes a deployment's name as the model.
func azureAddress(getenv func(string) string) string {
	endpoint := getenv("AZURE_OPENAI_ENDPOINT")
	if endpoint == "" {
		return ""
	}
	return strings.TrimSuffix(strings.TrimRight(endpoint, "/"), "/openai/v1") + "/openai/v1"
}

// model spells a model's name as the cloud does.
func (c *cloud) model(name string) string {
	if c.maker != anthropicName {
		return name
	}
	name = claudeModel(name)
	if strings.HasPrefix(name, "claude-") {
		return c.modelPrefix + name
	}
	return name
}

// authorizer returns the user's login with the cloud, or nil if baseURL is not the cloud's own.
// A login opens far more than a model, so it is never sent to a gateway. It is looked for at the first call.
func (c *cloud) authorizer(baseURL string, getenv func(string) string) func(*http.Request) error {
	match := regexp.MustCompile(c.hosts).FindStringSubmatch(hostOf(baseURL))
	if match == nil || !urls.Is(strings.TrimSpace(baseURL), "https") {
		return nil
	}
	region := ""
	if len(match) > 1 {
		region = match[1]
	}
	return c.login(region, getenv)
}
