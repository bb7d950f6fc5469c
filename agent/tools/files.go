package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/input"
	"picoclaw-lite/agent/notes"
)

// fileArgs holds the arguments of all five tools; each declares those that it takes.
type fileArgs struct {
	Path    string `json:"path"`
	Offset  int64  `json:"offset"`
	Length  int    `json:"length"`
	Content string `json:"content"`
	OldText string `json:"old_text"`
	NewText string `json:"new_text"`
}

func (t toolbox) readFile() agent.Tool {
	// A call that can change files sees HTML as it is, or it would write back a page without its markup.
	canChange := lists(t.Allow, "edit_file") || lists(t.Allow, "write_file")
	return agent.Tool{
		Name:        "read_file",
		Description: "Read a text, PDF or DOCX file. offset and length are in bytes.",
		Params: []agent.Param{
			required("path"), optional("offset", agent.Integer), optional("length", agent.Integer),
		},
		Run: agent.Typed(func(ctx context.Context, args fileArgs, budget int) (string, error) {
			content, err := t.Workspace.OpenFile(args.Path)
			if err != nil {
				return "", err
			}
			defer content.Close()
			file := input.File{Data: content, Size: content.Size(), Name: path.Base(args.Path), KeepMarkup: canChange}
			found, err := input.Detect(file)
			if err != nil {
				return "", err
			}
			part := newExcerpt(args.Offset, budget)
			if found == (input.Type{Kind: input.KindText, Charset: "utf-8"}) {
				err = part.readInPlace(content.SectionReader)
			} else {
				err = part.convert(ctx, t.deps.Reader, file)
			}
			if err != nil {
				return "", err
			}
			return part.page(args.Length, budget)
		}),
	}
}

func (t toolbox) listDir() agent.Tool {
	return agent.Tool{
		Name:        "list_dir",
		Description: "List a folder. The workspace is path '.'",
		Params:      []agent.Param{required("path"), optional("offset", agent.Integer)},
		Run: agent.Typed(func(_ context.Context, args fileArgs, budget int) (string, error) {
			names, err := t.Workspace.List(args.Path)
			if err != nil {
				return "", err
			}
			return pageOf(strings.Join(names, "\n"), args.Offset, budget)
		}),
	}
}

func (t toolbox) searchFiles() agent.Tool {
	return agent.Tool{
		Name:        "search_files",
		Description: "Find passages in the files by their words.",
		Params:      []agent.Param{required("query")},
		Run: agent.Typed(func(ctx context.Context, args struct{ Query string }, _ int) (string, error) {
			found, err := t.deps.Notes.Search(ctx, t.Workspace, args.Query)
			if errors.Is(err, fs.ErrNotExist) { // a workspace is made when something is first written
				return notes.NoMatch, nil
			}
			return found.Text, err
		}),
	}
}

func (t toolbox) writeFile() agent.Tool {
	return t.change("write_file", "Create a file, or replace all of its content.",
		[]agent.Param{required("path"), required("content")},
		func(args fileArgs) (string, error) {
			err := t.Workspace.Write(args.Path, args.Content)
			return fmt.Sprintf("Wrote %d bytes to %s.", len(args.Content), args.Path), err
		})
}

func (t toolbox) editFile() agent.Tool {
	return t.change("edit_file", "Replace old_text, which must occur once in the file, with new_text.",
		[]agent.Param{required("path"), required("old_text"), required("new_text")},
		func(args fileArgs) (string, error) {
			if args.OldText == "" {
				return "", errors.New("old_text is empty; give the text to replace")
			}
			return fmt.Sprintf("Edited %s.", args.Path), t.Workspace.Edit(args.Path, args.OldText, args.NewText)
		})
}

func (t toolbox) appendFile() agent.Tool {
	tool := t.change("append_file", "Add to the end of a file. To remember a fact, add it to memory/MEMORY.md.",
		[]agent.Param{required("path"), required("content")},
		func(args fileArgs) (string, error) {
			if t.isBinary(args.Path) {
				return "", fmt.Errorf("%.200q is not a text file, and an addition would spoil it; use another", args.Path)
			}
			err := t.Workspace.Append(args.Path, args.Content)
			return fmt.Sprintf("Added %d bytes to %s.", len(args.Content), args.Path), err
		})
	tool.Adds = agent.Always
	return tool
}

// isBinary reports false for a file that cannot be opened, which may be new.
func (t toolbox) isBinary(path string) bool {
	content, err := t.Workspace.OpenFile(path)
	if err != nil {
		return false
	}
	defer content.Close()
	found, err := input.Detect(input.File{Data: content, Size: content.Size(), KeepMarkup: true})
	isText := found.Kind == input.KindText || found.Kind == input.KindMail
	return errors.As(err, new(*input.FileError)) || err == nil && (!isText || found.Gzipped)
}

func (t toolbox) change(
	name, description string, params []agent.Param, apply func(fileArgs) (string, error),
) agent.Tool {
	return agent.Tool{
		Name:        name,
		Description: description,
		Params:      params,
		SideEffects: true,
		Run: agent.Typed(func(_ context.Context, args fileArgs, _ int) (string, error) {
			t.changingFiles.Lock()
			defer t.changingFiles.Unlock()
			done, err := apply(args)
			if err != nil {
				return "", err
			}
			return done, nil
		}),
	}
}
