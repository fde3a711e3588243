// Package facts holds what the scanner learns from one file, and the entries that it reports.
package facts

// A Route is one method and path that the project serves.
type Route struct {
	// Method is in upper case. It is "ALL" for a handler that takes every method.
	Method     string   `json:"method"`
	Path       string   `json:"path"`
	Source     string   `json:"source"`
	File       string   `json:"file"`
	Line       int      `json:"line"`
	Params     []string `json:"params"`
	Confidence float64  `json:"confidence"`
	// UnresolvedPrefix says that a part of the path is missing, because the source does not give it.
	UnresolvedPrefix bool `json:"unresolved_prefix,omitempty"`
}

// A Type is a type that other code can use.
type Type struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	// Definition is the body on one line, without its braces and comments.
	Definition string  `json:"definition"`
	Exported   bool    `json:"exported"`
	Confidence float64 `json:"confidence"`
}

// A Schema is a zod object or a Prisma model.
type Schema struct {
	Name string `json:"name"`
	// Type is "zod" or "prisma".
	Type       string  `json:"type"`
	Source     string  `json:"source"`
	File       string  `json:"file"`
	Line       int     `json:"line"`
	Shape      Shape   `json:"shape"`
	Confidence float64 `json:"confidence"`
}

// A File is all that is kept of one file. It depends on no other file, so it can be cached.
type File struct {
	// Path is relative to the root, with slashes.
	Path string
	// Routes, Types and Schemas are those that this file settles alone.
	Routes  []Route
	Types   []Type
	Schemas []Schema

	// Language is that of Code.
	Language Language
	// Code is the file as an encoded ir.Node.
	Code []byte
	// Name is the name of a Go package, a Go module or an npm package.
	Name string

	// Dependencies are those of a package.json.
	Dependencies []string
	// Aliases map import paths to paths from this file's folder. Both may have one *.
	Aliases []Alias
	// Extends lists the files that a tsconfig.json builds on.
	Extends []string

	// Warning says why the file is left out, in whole or in part.
	Warning string
}

// An Alias is another name for an import path.
type Alias struct{ From, To string }

// A Language is a family of source files that can import each other.
type Language uint8

// Script is JavaScript and TypeScript.
const (
	Go Language = iota + 1
	Script
	Python
)
