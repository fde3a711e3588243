package planfile

const plainSample = `# Refunds

- [x] T1 Add the refund model
- [ ] T2 [P] Add the endpoint in shop/api.go
- [ ] T3 [P] Add the café's e-mail 📧
  Indented text belongs to the task.
- [ ] T4 Write the manual (depends on T2)
- [ ] T5 [P] Show refunds (in shop-web) (depends on T2)
`

const specKitSample = `---
description: "Tasks for refunds"
---

# Tasks: Refunds

- [P] marks work on separate files

## Phase 1: Setup

- [X] T001 Make the folders
- [ ] **T002** [P] Add the linter
- [ ] T002a [P] Add the formatter

## Phase 2: Refunds

- [ ] T003 [P] [US1] Add the model
- [ ] T004 [P] [US1] Add the view
- [ ] T005 [US1] Add the service (depends on T003, T002)
- [ ] Try it by hand
`

const kiroSample = `# Implementation Plan

- [ ] 1. Storage
  - [x] 1.1 Add the table
    - _Requirements: 3.1, 9.9_
  - [ ]* 1.2 Test the table
- [ ] 2. Refunds
  - [-] 2.1 Add the model
  - [ ] 2.2 Add the view
  - [ ]* 2.3 Test the view
- [ ]* 3. Measure it
- [ ] 4. Checkpoint
`

const ralphexSample = `# Refunds

## Validation Commands

- ` + "`touch ran`" + `

### Task 1: Add the model
- [x] write it

### Task 2: Add the view
- [x] write it
- [ ] test it

#### Notes
- [ ] mind the cents

### Task 2a: Add the e-mail
- [ ] write it
`

const backlogSample = `---
id: TASK-2
title: 'Add the view: totals'
status: To Do # since Monday
assignee:
  - @someone
dependencies: []
priority: high
onStatusChange: touch ran
---

## Acceptance Criteria
<!-- AC:BEGIN -->
- [ ] #1 Totals are in cents
<!-- AC:END -->
`

const beadsSample = `{"id":"bd-a","title":"Model","status":"open","priority":0,"description":"Edit shop/model.go."}
{"_type":"memory","key":"k","value":"v"}
{"id":"bd-b","title":"Refunds","status":"open","issue_type":"epic","dependencies":[{"depends_on_id":"bd-a","type":"blocks"}]}
{"id":"bd-b.1","title":"View","status":"open","dependencies":[{"depends_on_id":"bd-b","type":"parent-child"},{"depends_on_id":"bd-x","type":"blocks"}]}
{"id":"bd-c","title":"Old","status":"closed","dependencies":[{"depends_on_id":"bd-a","type":"related"}]}
{"id":"bd-x","title":"Deleted","status":"tombstone"}
`

const taskMasterSample = `{"master": {"metadata": {}, "tasks": [
  {"id": 1, "title": "Model", "status": "done", "dependencies": []},
  {"id": "2", "title": "View", "status": "pending", "priority": "low", "dependencies": [1],
   "subtasks": [{"id": 1, "title": "Totals"}, {"id": 2, "title": "Taxes", "dependencies": [1, "2.1"]}]},
  {"id": 3, "title": "E-mail", "status": "pending", "dependencies": ["1", "2.2"]}
]}}
`

// samples has a project in each format.
var samples = []struct{ format, path, text, want, notice string }{
	{"Markdown", "BACKLOG.md", plainSample,
		"T1 Add the refund model (done) | T2 Add the endpoint in shop/api.go <T1 | T3 Add the café's e-mail 📧 <T1 | T4 Write the manual <T2 | T5 Show refunds <T2", ""},
	{"spec-kit", "specs/001-refunds/tasks.md", specKitSample,
		"T001 Make the folders (done) | T002 Add the linter <T001 | T002a Add the formatter <T001 | T003 Add the model <T002,T002a | " +
			"T004 Add the view <T002,T002a | T005 Add the service <T003 | 7 Try it by hand <T004,T005", ""},
	{"Kiro", ".kiro/specs/refunds/tasks.md", kiroSample,
		"1 Storage (done) | 2 Refunds <1 | 3 Measure it <2 (skip) | 4 Checkpoint <3", "all ticked counts as done: 1 (line 3)."},
	{"ralphex", "docs/plans/refunds.md", ralphexSample,
		"1 Add the model (done) | 2 Add the view <1 | 2a Add the e-mail <2", "on line 3 are not run"},
	{"OpenSpec", "openspec/changes/refunds/tasks.md", "## 1. Model\n\n- [x] 1.1 Add it\n- [ ] 1.2 Test it\n\n## 2. View\n\n- [ ] 2.1 Add it\n",
		"1.1 Add it (done) | 1.2 Test it <1.1 | 2.1 Add it <1.2", ""},
	{"Backlog.md", "backlog/tasks/task-2 - Add-the-view.md", backlogSample, "TASK-2 Add the view: totals", ""},
	{"Beads", ".beads/issues.jsonl", beadsSample,
		"bd-a Model | bd-b Refunds <bd-b.1 (skip) | bd-b.1 View <bd-a | bd-c Old (done)", "only Beads' export"},
	{"task-master", ".taskmaster/tasks/tasks.json", taskMasterSample, "1 Model (done) | 2 View <1 | 3 E-mail <2", ""},
}
