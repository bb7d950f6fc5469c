package tools

// Enabled reports whether the operator has a tool on.
func (s Settings) Enabled(name string) bool {
	for _, tool := range s.switches() {
		if tool.name == canonical(name) {
			return *tool.enabled
		}
	}
	return false
}
