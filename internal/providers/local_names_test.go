package providers

import "testing"

func TestALocalServerIsAskedForItsWindowWhateverTheModelIsCalled(t *testing.T) {
	for address, want := range map[string]bool{
		"http://localhost:11434/v1": true, "http://gpu.example.com:11434/v1": true, "http://127.0.0.1:1234/v1": true,
		"http://localhost:4000/v1": false, "https://gateway.example.com:1234/v1": false,
	} {
		for _, model := range []string{"glm-4.7-flash", "gpt-4.1", "claude-sonnet-5-6"} {
			route, err := new(Catalog).Look(Choice{Model: model, BaseURL: address})
			if err != nil || route.WindowIsAssumed() != want {
				t.Errorf("%s at %s: the window is %d, and the server is asked: %t (%v)", model, address, route.ContextTokens, !want, err)
			}
		}
	}
}
