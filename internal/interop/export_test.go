package interop

var ImportedID = (*Importer).importedID
