package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// target is a path with its symbolic links resolved.
type target struct {
	path            string
	exists, inPlace bool
}

func resolveTarget(path string) (target, error) {
	info, err := os.Stat(path)
	end, descriptor := followLinks(path)
	switch {
	case path == "":
		return target{}, errors.New("the name is empty")
	case descriptor >= 0:
		return target{path, true, true}, err
	case errors.Is(err, fs.ErrNotExist):
		return target{path: end}, nil
	case err != nil:
		return target{}, err
	case info.IsDir():
		return target{}, errors.New("it is a directory")
	case !info.Mode().IsRegular():
		return target{path, true, true}, nil
	case info.Mode().Perm()&0o222 == 0:
		return target{}, errors.New("it is read-only")
	}
	return target{path: end, exists: true}, nil
}

// IsStandard reports whether path means standard output: "-", /dev/stdout, or the file that it is redirected to.
func IsStandard(path string) bool {
	if _, descriptor := followLinks(path); path == "-" || descriptor == 1 {
		return true
	}
	info := stat(path, nil)
	return info != nil && info.Mode().IsRegular() && os.SameFile(info, stat("-", os.Stdout))
}

// followLinks returns the name at the end of a chain of links, which need not exist. If the chain comes to an open file, as
// /dev/stderr does to 2, descriptor is its number, and otherwise -1.
func followLinks(path string) (end string, descriptor int) {
	const maxLinks = 40
	for range maxLinks {
		if number, err := strconv.Atoi(filepath.Base(path)); err == nil && resolveDirectory(path) == resolveDirectory("/dev/fd/0") {
			return path, number
		}
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			next = resolveDirectory(path) + string(filepath.Separator) + next // Join would misread ".." after a link.
		}
		path = next
	}
	return path, -1
}

// resolveDirectory returns the directory of path, without links if it exists.
func resolveDirectory(path string) string {
	directory, _ := filepath.Split(path)
	if resolved, err := filepath.EvalSymlinks(directory + "."); err == nil {
		return resolved
	}
	return directory
}
