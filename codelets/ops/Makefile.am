libengine_la_SOURCES += \
	codelets/ops/basics.hpp \
	codelets/ops/contract.inl \
	codelets/ops/courses.inl \
	codelets/ops/custom.hpp \
	codelets/ops/elementary.inl \
	codelets/ops/job.hpp \
	codelets/ops/listed.hpp \
	codelets/ops/moments.inl \
	codelets/ops/operators.hpp \
	codelets/ops/operators.inl \
	codelets/ops/picks.inl \
	codelets/ops/ranges.hpp \
	codelets/ops/run.inl \
	codelets/ops/scalar.hpp \
	codelets/ops/segments.hpp \
	codelets/ops/shapes.inl \
	codelets/ops/summary.hpp \
	codelets/ops/sums.inl \
	codelets/ops/tree.hpp \
	codelets/ops/type_names.hpp \
	codelets/ops/weights.inl
