// Package template renders a webhook's templates, which are Go's text/template made strict and bounded.
package template

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"text/template"
	"text/template/parse"
	"time"

	"picoclaw-lite/store"
)

const maxTemplate = 16 << 10

// The functions that harden puts into a template.
const (
	printFunc = "print_value"
	roundFunc = "count_round"
)

// Root describes the data that one kind of template runs over.
type Root struct {
	Setting string   // the name of the webhook's setting
	Texts   []string // the fields that are plain values
	Objects []string // the fields that have fields of their own
	Example string
	// JSON says that the template makes JSON, whose shape no value may change.
	JSON bool
}

// Check refuses a template that could never work.
func (root Root) Check(text string) error {
	_, err := root.parse(text, &run{})
	return err
}

// Render runs a template over a struct, or over a value from Decode. Its error quotes the action that failed.
// A value that has a String method counts as that text.
func (root Root) Render(text string, data any) (string, error) {
	r := &run{deadline: time.Now().Add(maxTime), makesJSON: root.JSON}
	parsed, err := root.parse(text, r)
	if err != nil {
		return "", err
	}
	if err := parsed.Execute(r, data); err != nil {
		return "", explainRun(text, err)
	}
	if root.JSON && !json.Valid([]byte(r.output.String())) {
		return "", errors.New("it does not make valid JSON")
	}
	return r.output.String(), nil
}

func (root Root) parse(text string, r *run) (*template.Template, error) {
	if len(text) > maxTemplate {
		return nil, store.Errorf(store.Invalid, "%s has %d bytes: shorten it to %d", root.Setting, len(text), maxTemplate)
	}
	parsed, err := template.New("t").Option("missingkey=error").Funcs(r.funcs()).Parse(text)
	switch {
	case err != nil:
		err = explainSyntax(err)
	case len(parsed.Templates()) > 1:
		err = errors.New("define and block are not supported")
	case parsed.Tree != nil:
		err = root.harden(true, parsed.Root)
	}
	if err != nil {
		return nil, store.Errorf(store.Invalid, "%s cannot be used (%v): write it like %s",
			root.Setting, err, root.Example)
	}
	return parsed, nil
}

// harden sends all that a template prints through printFunc, counts each round of a range, and refuses
// fields that the root lacks. Inside range and with the dot is something else, so its fields cannot be judged yet.
func (root Root) harden(atTop bool, nodes ...parse.Node) error {
	for _, node := range nodes {
		var inner, rebound []parse.Node // the children that keep the dot, and those that get another
		switch node := node.(type) {
		case *parse.ListNode:
			if node != nil {
				inner = node.Nodes
			}
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 {
				node.Pipe.Cmds = append(node.Pipe.Cmds, command(printFunc, node.Pos))
			}
			inner = []parse.Node{node.Pipe}
		case *parse.PipeNode:
			for _, command := range node.Cmds {
				inner = append(inner, command.Args...)
			}
		case *parse.IfNode:
			inner = []parse.Node{node.Pipe, node.List, node.ElseList}
		case *parse.RangeNode:
			count := &parse.PipeNode{Cmds: []*parse.CommandNode{command(roundFunc, node.Pos)}}
			node.List.Nodes = slices.Insert(node.List.Nodes, 0, parse.Node(&parse.ActionNode{Pipe: count, Pos: node.Pos}))
			inner, rebound = []parse.Node{node.Pipe, node.ElseList}, node.List.Nodes[1:]
		case *parse.WithNode:
			inner, rebound = []parse.Node{node.Pipe, node.ElseList}, node.List.Nodes
		case *parse.TemplateNode:
			return errors.New("one template cannot call another")
		case *parse.FieldNode:
			isText := len(node.Ident) == 1 && slices.Contains(root.Texts, node.Ident[0])
			if atTop && !isText && !slices.Contains(root.Objects, node.Ident[0]) {
				return fmt.Errorf("%s is unknown", node)
			}
		}
		if err := cmp.Or(root.harden(atTop, inner...), root.harden(false, rebound...)); err != nil {
			return err
		}
	}
	return nil
}

func command(function string, at parse.Pos) *parse.CommandNode {
	return &parse.CommandNode{Pos: at, Args: []parse.Node{parse.NewIdentifier(function).SetPos(at)}}
}
