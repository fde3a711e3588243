package main

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A release is what the table needs of one version of a Python package.
type release struct {
	name, version string
	license       string
	// data is the file that holds the prices.
	data []byte
}

func (r release) String() string { return r.name + " " + r.version }

// download fetches a package's newest wheel. It uses pip, so that the user's own index and proxy apply.
func download(dir, name, dataFile string) (release, error) {
	dir = filepath.Join(dir, name)
	// Without a Python version, pip would quietly take an older release on a machine with an older Python.
	pip := exec.Command("python3", "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:", "--python-version=3.13", "--dest", dir, name)
	pip.Stderr = os.Stderr
	if err := pip.Run(); err != nil {
		return release{}, fmt.Errorf("downloading %s needs python3 with pip, and a package index: %w", name, err)
	}
	wheels, _ := filepath.Glob(filepath.Join(dir, "*.whl"))
	if len(wheels) != 1 {
		return release{}, fmt.Errorf("pip downloaded %d wheels for %s, instead of one", len(wheels), name)
	}
	wheel, err := zip.OpenReader(wheels[0])
	if err != nil {
		return release{}, err
	}
	defer wheel.Close()
	return readWheel(wheel, name, dataFile)
}

func readWheel(wheel fs.FS, name, dataFile string) (release, error) {
	const licenseFile = ".dist-info/licenses/LICENSE"
	licenses, _ := fs.Glob(wheel, "*-*"+licenseFile)
	if len(licenses) != 1 {
		return release{}, fmt.Errorf("the wheel of %s has no *%s", name, licenseFile)
	}
	license, err := fs.ReadFile(wheel, licenses[0])
	if err != nil {
		return release{}, err
	}
	data, err := fs.ReadFile(wheel, dataFile)
	if err != nil {
		return release{}, fmt.Errorf("%s has moved its prices: %w", name, err)
	}
	_, version, _ := strings.Cut(strings.TrimSuffix(licenses[0], licenseFile), "-")
	return release{name: name, version: version, license: string(license), data: data}, nil
}
