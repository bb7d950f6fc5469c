package ollama

// CheckName refuses the name of a cloud model, without asking Ollama.
func CheckName(name string) error { return checkLocal(name) }
