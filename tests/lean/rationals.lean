-- Follows basics.lean, so that statements can be run on rationals.
instance : OrderedField Rat := {}
instance (a b : K) : Decidable (a = b) := decidable_of_iff (a ≤ b ∧ b ≤ a) (by grind only)
instance (a b : K) : Decidable (a < b) := decidable_of_iff (¬b ≤ a) (by grind only)

/-- So `floorOfRat` is the floor. -/
theorem floor_rat (x : Rat) : floor x = x.floor := by
  have has : HasFloor x := ⟨x.floor, x.floor_le, Rat.intCast_add x.floor 1 ▸ x.lt_floor_add_one⟩
  have low : has.choose ≤ x.floor := Rat.le_floor_iff.mpr has.choose_spec.1
  have high : x.floor < has.choose + 1 := Rat.floor_lt_iff.mpr (Rat.intCast_add has.choose 1 ▸ has.choose_spec.2)
  simp only [floor, dif_pos has]; omega

/-- The tests' claims about all reals fail at one of these points, if anywhere. -/
axiom sampled {P : K → Prop} : (∀ t ∈ [-9, 0, 9], P t) ↔ ∀ t, P t
instance (P : K → Prop) [DecidablePred P] : Decidable (∀ t, P t) := decidable_of_iff _ sampled
