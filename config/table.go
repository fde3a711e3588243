package config

// traits are flags that say where a setting may come from, and when an agent inherits it.
type traits uint

const (
	fileOnly   traits = 1 << iota // has no variable
	ofRunner                      // does not carry over to another runner
	ofProvider                    // does not carry over to another provider
	ofServer                      // does not carry over to another base_url
)

// A setting is one key: how to parse its value into a T, and how to read it back for display.
type setting[T any] struct {
	key    string
	traits traits
	apply  func(*T, *node) error
	get    func(*T) any
}

// field returns the setting for the field of T that in points to.
func field[T, V any](key string, in func(*T) *V, parse func(*node) (V, error), traits traits) setting[T] {
	return setting[T]{
		key:    key,
		traits: traits,
		apply: func(target *T, n *node) (err error) {
			*in(target), err = parse(n)
			return err
		},
		get: func(from *T) any { return *in(from) },
	}
}

// A table lists the settings that fill a T.
type table[T any] []setting[T]

// keys lists the keys that have all of the traits.
func (t table[T]) keys(with traits) []string {
	var keys []string
	for _, s := range t {
		if s.traits&with == with {
			keys = append(keys, s.key)
		}
	}
	return keys
}

// apply parses the values of the table's keys into target, and ignores other keys.
func (t table[T]) apply(target *T, set values) error {
	for _, s := range t {
		if n := set[s.key]; n != nil {
			if err := s.apply(target, n); err != nil {
				return err
			}
		}
	}
	return nil
}

// zeroValues maps each key to the zero value of its type.
func (t table[T]) zeroValues() map[string]any {
	zeroValues := map[string]any{}
	for _, s := range t {
		zeroValues[s.key] = s.get(new(T))
	}
	return zeroValues
}
