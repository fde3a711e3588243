// Package retry has what runners and threads must agree on when a provider fails. Neither may import the other.
package retry

import "time"

// DefaultPeriod is long enough for a change of network, or for a VPN to reconnect.
const DefaultPeriod = 2 * time.Minute
