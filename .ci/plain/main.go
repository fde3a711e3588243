// Command plain reports the compressed forms of Go that CONTRIBUTING.md rules out. It leaves tests alone.
// Run it with go vet -vettool.
package main

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/unitchecker"
)

func main() {
	unitchecker.Main(&analysis.Analyzer{Name: "plain", Doc: "report compressed code", Run: run})
}

func run(pass *analysis.Pass) (any, error) {
	for _, file := range pass.Files {
		if strings.HasSuffix(pass.Fset.File(file.Pos()).Name(), "_test.go") {
			continue
		}
		loopHeads := map[ast.Node]bool{}
		for node := range ast.Preorder(file) {
			if loop, isLoop := node.(*ast.ForStmt); isLoop {
				loopHeads[loop.Init] = true
				loopHeads[loop.Post] = true
			}
			if problem := problemIn(pass.TypesInfo, node); problem != "" && !loopHeads[node] {
				pass.Reportf(node.Pos(), "%s", problem)
			}
		}
	}
	return nil, nil
}

func problemIn(info *types.Info, node ast.Node) string {
	const sideEffect = "an if or a switch may begin only with the value that it tests: put that statement on its own line"
	switch node := node.(type) {
	case *ast.IfStmt:
		if hidesStatement(info, node.Init, node.Cond) {
			return sideEffect
		}
	case *ast.SwitchStmt:
		if hidesStatement(info, node.Init, testedBy(node)...) {
			return sideEffect
		}
	case *ast.AssignStmt:
		if len(node.Rhs) > 1 && !isSwap(node) {
			return "write one assignment to a line"
		}
	case *ast.CompositeLit:
		if lacksFieldNames(info, node) {
			return "name the fields of this literal"
		}
	case *ast.BinaryExpr:
		if node.Op == token.LOR && (isAnd(node.X) || isAnd(node.Y)) {
			return "put brackets around && where it is mixed with ||, or give it a name"
		}
	}
	return ""
}

func testedBy(s *ast.SwitchStmt) []ast.Expr {
	if s.Tag != nil {
		return []ast.Expr{s.Tag}
	}
	var conditions []ast.Expr
	for _, clause := range s.Body.List {
		conditions = append(conditions, clause.(*ast.CaseClause).List...)
	}
	return conditions
}

// hidesStatement allows a new variable that the conditions test, and a call whose error or success they test.
func hidesStatement(info *types.Info, init ast.Stmt, conditions ...ast.Expr) bool {
	if init == nil {
		return false
	}
	assignment, isAssignment := init.(*ast.AssignStmt)
	if !isAssignment || len(assignment.Rhs) > 1 {
		return true
	}
	for _, target := range assignment.Lhs {
		kind := info.TypeOf(target)
		if kind == nil || !mentions(conditions, target) {
			continue
		}
		isOutcome := kind.String() == "error" || (kind.String() == "bool" && len(assignment.Lhs) > 1)
		if assignment.Tok == token.DEFINE || isOutcome {
			return false
		}
	}
	return true
}

func mentions(expressions []ast.Expr, wanted ast.Expr) bool {
	for _, expression := range expressions {
		for node := range ast.Preorder(expression) {
			if part, ok := node.(ast.Expr); ok && types.ExprString(part) == types.ExprString(wanted) {
				return true
			}
		}
	}
	return false
}

// isSwap reports whether each of two new values is made from the other's old one.
func isSwap(a *ast.AssignStmt) bool {
	return len(a.Rhs) == 2 && mentions(a.Rhs[1:], a.Lhs[0]) && mentions(a.Rhs[:1], a.Lhs[1])
}

func lacksFieldNames(info *types.Info, literal *ast.CompositeLit) bool {
	if len(literal.Elts) < 2 {
		return false
	}
	_, isNamed := literal.Elts[0].(*ast.KeyValueExpr)
	_, isStruct := info.TypeOf(literal).Underlying().(*types.Struct)
	return isStruct && !isNamed
}

func isAnd(e ast.Expr) bool {
	binary, isBinary := e.(*ast.BinaryExpr)
	return isBinary && binary.Op == token.LAND
}
