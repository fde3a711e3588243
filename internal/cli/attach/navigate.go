package attach

import "strconv"

func (m *model) step(key string) {
	switch {
	case m.zoomed:
		m.scroll(key)
	case key == "up" || key == "k":
		m.list.move(-1)
	default:
		m.list.move(1)
	}
}

func (m *model) back() {
	if !m.zoomed {
		m.list.filter = ""
		m.list.rebuild()
	}
	m.zoomed = false
}

func (m *model) stepTab(key string) {
	tabs := m.tabs()
	if len(tabs) == 0 {
		return
	}
	shown, _ := m.shownTab()
	by := 1
	if key == "left" || key == "h" || key == "shift+tab" {
		by = len(tabs) - 1
	}
	m.tab = tabs[(shown+by)%len(tabs)].name
}

func (m *model) chooseTab(key string) {
	if n, _ := strconv.Atoi(key); n <= len(m.tabs()) {
		m.tab = m.tabs()[n-1].name
	}
}

func (m *model) scroll(key string) { m.tryScroll(key) }

// tryScroll reports whether the key is one that scrolls.
func (m *model) tryScroll(key string) bool {
	body := m.body()
	switch key {
	case "up", "k", "K":
		body.scroll(-1)
	case "down", "j", "J":
		body.scroll(1)
	case "ctrl+u":
		body.scroll(-max(1, body.height/2))
	case "ctrl+d":
		body.scroll(max(1, body.height/2))
	case "pgup":
		m.scrollPage(-1)
	case "pgdown":
		m.scrollPage(1)
	case "home", "g":
		body.jump(place{})
	case "end", "G":
		body.jump(body.lastTop())
	default:
		return false
	}
	return true
}

func (m *model) scrollPage(direction int) {
	target := m.body()
	if m.request.height > 0 && m.request.overflows() {
		target = &m.request.pager
	}
	target.scroll(direction * max(1, target.height-1))
}
