package agent

// delegation is the way in which a tool hands a task to a subagent.
type delegation int

const (
	none delegation = iota
	awaited
	background
)

// Subagent returns the tool that hands a task to a fresh agent and waits for its answer.
func Subagent() Tool {
	return delegate("subagent", "Have a helper do a task and return its answer.", awaited)
}

// Spawn returns the tool that starts a subagent in the background. The run does not end before it has reported.
func Spawn() Tool {
	return delegate("spawn", "Start a helper on a task in the background. It reports later.", background)
}

func delegate(name, description string, how delegation) Tool {
	return Tool{
		Name:        name,
		Description: description,
		Params:      []Param{{Name: "task", Type: String, Required: true}, {Name: "label", Type: String}},
		SideEffects: true,
		delegation:  how,
	}
}
