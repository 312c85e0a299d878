package buffer

// FindStride reports whether rows are views of one row-major matrix, in which rows[i] starts at values[i·stride]. It
// returns a stride of zero if they are not, or if the capacity of the first row does not cover the others.
func FindStride[E Number](rows [][]E) (values []E, stride int) {
	if len(rows) < 2 {
		return nil, 0
	}
	values, stride = rows[0][:cap(rows[0])], cap(rows[0])-cap(rows[1])
	if stride <= 0 || (len(rows)-1)*stride >= len(values) {
		return nil, 0
	}
	for i, row := range rows {
		if len(row) == 0 || &row[0] != &values[i*stride] {
			return nil, 0
		}
	}
	return values, stride
}
