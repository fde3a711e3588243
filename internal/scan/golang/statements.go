package golang

import (
	"go/ast"
	"go/token"

	"github.com/rota-agents/rota/internal/scan/ir"
)

func (l *lowering) funcDecl(decl *ast.FuncDecl) *ir.Node {
	fn := l.function(decl.Name.Name, decl.Type, decl.Body)
	if decl.Recv == nil || len(decl.Recv.List) == 0 {
		return ir.New(ir.Declare, decl.Name.Name, fn)
	}
	receiver := decl.Recv.List[0]
	owner := l.typeName(receiver.Type)
	if owner == nil {
		return nil
	}
	return ir.New(ir.Method, owner.Text, fn, ir.New(ir.Name, namesOf(receiver)[0]))
}

func namesOf(field *ast.Field) []string {
	if len(field.Names) == 0 {
		return []string{"_"}
	}
	names := make([]string, len(field.Names))
	for i, name := range field.Names {
		names[i] = name.Name
	}
	return names
}

func (l *lowering) function(name string, signature *ast.FuncType, body *ast.BlockStmt) *ir.Node {
	params := ir.New(ir.List, "")
	for i := 0; signature.Params != nil && i < len(signature.Params.List); i++ {
		field := signature.Params.List[i]
		for _, name := range namesOf(field) {
			if _, variadic := field.Type.(*ast.Ellipsis); variadic {
				name = "*" + name
			}
			params.Kids = append(params.Kids, ir.New(ir.Param, name, l.typeName(field.Type)))
		}
	}
	defer func(outer string) { l.result = outer }(l.result)
	l.result = ""
	var result, namedResult *ir.Node
	if signature.Results.NumFields() > 0 {
		first := signature.Results.List[0]
		result = l.typeName(first.Type)
		if len(first.Names) > 0 {
			l.result = first.Names[0].Name
			namedResult = ir.New(ir.Declare, l.result)
		}
	}
	var statements []*ir.Node
	if body != nil {
		statements = l.statements(body.List)
	}
	return ir.New(ir.Func, name, params, ir.Statements(ir.Group, append([]*ir.Node{namedResult}, statements...)...), result)
}

// specs declares constants, variables and types with op.
func (l *lowering) specs(decl *ast.GenDecl, op ir.Op) (code []*ir.Node) {
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.ValueSpec:
			for i, name := range spec.Names {
				code = append(code, ir.New(op, name.Name, l.nth(spec.Values, i), l.typeName(spec.Type)))
			}
		case *ast.TypeSpec:
			value := l.class(spec.Name.Name, spec.Type)
			if spec.Assign.IsValid() {
				value = l.typeName(spec.Type)
			}
			code = append(code, ir.New(op, spec.Name.Name, value))
		}
	}
	return code
}

// class gives a named type. A struct's fields are its members, and the embedded ones its bases too.
func (l *lowering) class(name string, definition ast.Expr) *ir.Node {
	bases := ir.New(ir.List, "")
	members := ir.New(ir.List, "")
	var fields []*ast.Field
	switch body := definition.(type) {
	case *ast.StructType:
		fields = body.Fields.List
	case *ast.InterfaceType:
		return nil
	}
	for _, field := range fields {
		kind := l.typeName(field.Type)
		names := namesOf(field)
		if len(field.Names) == 0 && kind != nil {
			bases.Kids = append(bases.Kids, kind)
			names = []string{kind.Text}
		}
		for _, name := range names {
			members.Kids = append(members.Kids, ir.New(ir.Declare, name, nil, kind))
		}
	}
	return ir.New(ir.Class, name, bases, members)
}

func (l *lowering) nth(values []ast.Expr, i int) *ir.Node {
	if i >= len(values) {
		return nil
	}
	return l.expr(values[i])
}

func (l *lowering) statements(list []ast.Stmt) []*ir.Node {
	code := make([]*ir.Node, len(list))
	for i, statement := range list {
		code[i] = l.statement(statement)
	}
	return code
}

// statement keeps every branch, since any of them may be taken.
func (l *lowering) statement(statement ast.Stmt) *ir.Node {
	switch s := statement.(type) {
	case *ast.ExprStmt:
		return l.expr(s.X)
	case *ast.AssignStmt:
		return l.assignment(s)
	case *ast.DeclStmt:
		if decl, ok := s.Decl.(*ast.GenDecl); ok {
			return ir.Statements(ir.Group, l.specs(decl, ir.Declare)...)
		}
	case *ast.ReturnStmt:
		if len(s.Results) == 0 && l.result != "" {
			return ir.New(ir.Return, "", ir.New(ir.Name, l.result))
		}
		if value := l.nth(s.Results, 0); value != nil {
			return ir.New(ir.Return, "", value)
		}
	case *ast.BlockStmt:
		return ir.Statements(ir.Block, l.statements(s.List)...)
	case *ast.IfStmt:
		return ir.Statements(ir.Block, l.statement(s.Init), l.branch(s))
	case *ast.ForStmt:
		return ir.Statements(ir.Block, l.statement(s.Init), l.statement(s.Body))
	case *ast.RangeStmt:
		return l.loop(s)
	case *ast.SwitchStmt:
		return ir.Statements(ir.Block, l.statement(s.Init), l.cases(s))
	case *ast.TypeSwitchStmt:
		return ir.Statements(ir.Block, l.statement(s.Assign), l.statement(s.Body))
	case *ast.SelectStmt:
		return l.statement(s.Body)
	case *ast.CaseClause:
		return ir.Statements(ir.Block, l.statements(s.Body)...)
	case *ast.CommClause:
		return ir.Statements(ir.Block, l.statements(s.Body)...)
	case *ast.LabeledStmt:
		return l.statement(s.Stmt)
	case *ast.GoStmt:
		return l.expr(s.Call)
	case *ast.DeferStmt:
		return l.expr(s.Call)
	case *ast.SendStmt:
		return l.expr(s.Value)
	}
	return nil
}

func (l *lowering) assignment(s *ast.AssignStmt) *ir.Node {
	var code []*ir.Node
	for i, left := range s.Lhs {
		target := l.expr(left)
		value := l.nth(s.Rhs, i)
		switch {
		case s.Tok == token.DEFINE && target.Is(ir.Name):
			code = append(code, ir.New(ir.Declare, target.Text, value))
		case s.Tok == token.ADD_ASSIGN && target.Is(ir.Name):
			code = append(code, ir.New(ir.Assign, "", target, ir.New(ir.Concat, "", target, value)))
		default:
			code = append(code, ir.New(ir.Assign, "", target, value))
		}
	}
	return ir.Statements(ir.Group, code...)
}

func (l *lowering) loop(s *ast.RangeStmt) *ir.Node {
	var body []*ir.Node
	for i, variable := range []ast.Expr{s.Key, s.Value} {
		if name, ok := variable.(*ast.Ident); ok {
			body = append(body, ir.New(ir.Declare, name.Name, ir.Dot(ir.New(ir.Name, ir.Item), "01"[i:i+1])))
		}
	}
	return ir.New(ir.Loop, "pairs", l.expr(s.X), ir.Statements(ir.Group, append(body, l.statement(s.Body))...))
}

func (l *lowering) branch(s *ast.IfStmt) *ir.Node {
	then := l.statement(s.Body)
	// "if r == nil { r = ... }" gives a default, which must not displace what the caller passed.
	if test, ok := s.Cond.(*ast.BinaryExpr); ok && test.Op == token.EQL && then.Kid(0).Is(ir.Assign) {
		name, isName := test.X.(*ast.Ident)
		if set := then.Kid(0); isName && set.Kid(0).Is(ir.Name) && set.Kid(0).Text == name.Name {
			set.Kids[1] = ir.New(ir.Either, "", set.Kid(0), set.Kid(1))
		}
	}
	return ir.Branch(l.expr(s.Cond), then, l.statement(s.Else))
}

func (l *lowering) cases(s *ast.SwitchStmt) *ir.Node {
	var choices ir.Cases
	for _, clause := range s.Body.List {
		if clause, ok := clause.(*ast.CaseClause); ok {
			var options []*ir.Node
			for _, option := range clause.List {
				options = append(options, l.expr(option))
			}
			choices = append(choices, ir.Case{Options: options, Body: l.statement(clause)})
		}
	}
	return choices.On(l.expr(s.Tag))
}
