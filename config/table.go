package config

type traits uint

const (
	fileOnly   traits = 1 << iota // has no variable
	ofRunner                      // does not carry over to another runner
	ofProvider                    // does not carry over to another provider
	ofServer                      // does not carry over to another base_url
)

type setting[T any] struct {
	key    string
	traits traits
	apply  func(*T, *node) error
	get    func(*T) any
}

func field[T, V any](key string, in func(*T) *V, parse func(*node) (V, error), traits traits) setting[T] {
	return setting[T]{key, traits, func(target *T, n *node) (err error) {
		*in(target), err = parse(n)
		return err
	}, func(from *T) any { return *in(from) }}
}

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

// apply stores those of the values that are the table's in target.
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

// zeros maps each key to the zero value of its type.
func (t table[T]) zeros() map[string]any {
	zeros := map[string]any{}
	for _, s := range t {
		zeros[s.key] = s.get(new(T))
	}
	return zeros
}
