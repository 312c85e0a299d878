package bench

import "math"

// The problems that more than one suite uses.
var (
	ijcnn1 = problem{name: "ijcnn1", form: svc, c: 32, gamma: 2, objective: new(-33139.940), score: new(0.9870)}
	a9a    = problem{name: "a9a", form: svc, c: 1, gamma: 0.05, objective: new(-10725.851), score: new(0.8509)}
	cadata = problem{name: "cadata-scaled", form: svr, c: 8, gamma: 2, objective: new(-109927.291), score: new(1.1484)}

	covtype   = problem{name: "covtype", form: svc, c: 32, gamma: 8, objective: new(-19098.339), score: new(0.8046)}
	reuters   = problem{name: "reuters", form: svc, c: 10, gamma: 1, objective: new(-626.187), score: new(0.9715)}
	letter    = problem{name: "letter", form: svc, c: 16, gamma: 4, objective: new(-22903.298), score: new(0.9796)}
	fashion06 = problem{name: "fashion06", data: dataset{source: fashion, relabel: classes(0, 6)},
		form: svc, c: 10, gamma: 2.2e-7, objective: new(-15819.082), score: new(0.8730)}
)

func svmSuite() suite {
	return problemSuite("svm", "Support vector machines",
		ijcnn1,
		covtype,
		a9a,
		problem{name: "a9a-hard", data: dataset{source: "a9a"},
			form: svc, c: 100, gamma: 0.5, objective: new(-294310.709), score: new(0.8270)},
		problem{name: "w8a", form: svc, c: 10, gamma: 0.05, objective: new(-9521.052), score: new(0.9924)},
		reuters,
		fashion06,
		letter,
		problem{name: "news20", form: svc, c: 16, gamma: 0.0005, objective: new(-653336.898), score: new(0.7991)},
		// This objective is from the LIBSVM in scikit-learn's SVC, given each pair's kernel matrix in float64.
		problem{name: fashion, form: svc, c: 10, gamma: 2.2e-7, objective: new(-88938.565), score: new(0.9023)},
		cadata,
	)
}

// checkSuite shows whether a gain holds on other data, so nothing should be tuned on it.
func checkSuite() suite {
	return problemSuite("check", "Sets held back from tuning",
		problem{name: "satimage", form: svc, c: 16, gamma: 1},
		problem{name: "dna", form: svc, c: 8, gamma: 0.015625},
		problem{name: "abalone", form: svr, c: 32, gamma: 1},
		problem{name: "svmguide1", form: svc, c: 2, gamma: 0.0005},
		problem{name: "svmguide3", form: svc, c: 128, gamma: 0.125},
		problem{name: "heart_scale", form: svc, c: 1, gamma: 0.08},
		problem{name: "cadata", form: svr, c: 1e5, gamma: 1e-6},
	)
}

func formulationSuite() suite {
	const medianPrice = 3.4
	inliers := split(math.Inf(-1)) // so that the score is the share of rows that the model accepts
	cadataSet, abaloneSet, covtypeSet := dataset{source: cadata.name}, dataset{source: "abalone"}, dataset{source: "covtype"}
	svrCadata := cadata
	svrCadata.name, svrCadata.data = "svr-cadata", cadataSet
	return problemSuite("formulations", "ν-SVC, ε-SVR, ν-SVR and one-class",
		problem{name: "nu-svc-cadata", data: dataset{source: cadata.name, relabel: split(medianPrice)},
			form: nuSVC, nu: 0.4, gamma: 2},
		problem{name: "nu-svc-covtype", data: covtypeSet, form: nuSVC, nu: 0.4, gamma: 8},
		svrCadata,
		problem{name: "svr-abalone", data: abaloneSet, form: svr, c: 8, gamma: 2},
		problem{name: "nu-svr-cadata", data: cadataSet, form: nuSVR, c: 8, nu: 0.5, gamma: 2},
		problem{name: "nu-svr-abalone", data: abaloneSet, form: nuSVR, c: 8, nu: 0.5, gamma: 2},
		problem{name: "one-class-cadata", data: dataset{source: cadata.name, relabel: inliers},
			form: oneClass, nu: 0.1, gamma: 2},
		problem{name: "one-class-covtype", data: dataset{source: "covtype", relabel: inliers},
			form: oneClass, nu: 0.2, gamma: 2},
	)
}
