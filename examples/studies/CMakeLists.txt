# Each published experiment is a command of one program. They are compiled as one unit, so that Eigen's templates
# are instantiated once for all of them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
lichen_add_program(lichen_studies examples ${sources})
set_target_properties(lichen_studies PROPERTIES OUTPUT_NAME lichen-studies RUNTIME_OUTPUT_DIRECTORY
                      ${PROJECT_BINARY_DIR} UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(lichen_studies PRIVATE $<$<CONFIG:Release>:-O2>)
target_link_libraries(lichen_studies PRIVATE lichen_commands)
add_custom_target(studies DEPENDS lichen_studies)

# Short runs that must succeed and show each study's finding. check_output.sh defines `mode` and `expected`.
function(lichen_add_study_test name mode expected)
  add_test(NAME study.${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/studies/check_output.sh ${mode} "${expected}"
           $<TARGET_FILE:lichen_studies> ${name} ${ARGN} --out ${CMAKE_CURRENT_BINARY_DIR}/${name})
endfunction()

lichen_add_study_test(two-sample pattern "rejected ([5-9]|1[0-4])\\.[0-9]% to ([5-9]|1[0-4])\\.[0-9]%"
                      --features 60 --replicates 200 --group-sizes 10 --kernel spectrum:8,unifrac,rbf)
lichen_add_study_test(trait pattern "positive in (8[5-9]|9[0-9]|100)\\.0%.*negative in (8[5-9]|9[0-9]|100)\\.0%"
                      --replicates 20 --scale 0.3 --kernel spectrum:4,spectrum:8)
lichen_add_study_test(classifier pattern "2 of 3 forests separated" --transform relative --permutations 99)
lichen_add_study_test(compositional pattern "Gibbs fit: covariates 2[12].*taxa (39|40).*edges 1[12]")
lichen_add_study_test(log-normal aucs 9 --samples 4000 --groups 20 --replicates 2 --trees 5)
lichen_add_study_test(genotype aucs 8
                      --samples 1000 --genes 20 --replicates 2 --inducing 50 --max-iterations 20 --trees 30)
lichen_add_study_test(image pattern "rate [4-6][0-9]\\..*random (9[0-9]|100)\\." --samples 600 --epochs 8)
